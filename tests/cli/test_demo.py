from pathlib import Path

import numpy as np
import pytest
from PIL import Image

SMALL = "demo --cells 48 --movers 50"


def test_the_demo_says_what_happened_and_writes_a_picture_and_an_animation(orbway):
    report = orbway(SMALL, "--frames 12 -o out/here --json").json
    assert report["ticks"] == 360
    assert min(report[name] for name in ("springs", "mud", "arrivals")) > 0
    with Image.open(report["picture"]) as picture, Image.open(report["animation"]) as animation:
        assert np.asarray(picture).std() > 20
        assert animation.n_frames == 12


def test_the_story_names_its_files(orbway):
    result = orbway(SMALL, "--frames 1")
    assert "50 movers" in result.out
    assert all(name in result.out and Path(name).is_file() for name in ("orbway-demo.png", "orbway-demo.gif"))


@pytest.mark.parametrize(
    ("flags", "message"), [("--frames 0", "--frames must"), ("-o yard.txt", "--output 'yard.txt'")]
)
def test_bad_input_is_one_line(orbway, yard, flags, message):
    assert message in orbway("demo", flags).error
