"""The options of `load` are declared once, and the command and the manual follow them."""

import dataclasses
import inspect
import re
from pathlib import Path

import pytest

import orbway as ow
from orbway.cli._features import FeatureOptions
from orbway.cli._world_options import WorldOptions
from orbway.files._options import OPTION_NAMES

NOT_FLAGS = {"legend", "heights", "threads"}
"""Python objects, and what the commands that simulate declare for themselves."""


def test_load_shows_its_options_with_their_types():
    parameters = inspect.signature(ow.load).parameters
    assert parameters.keys() == OPTION_NAMES | {"path"}
    assert parameters["cell_size"].annotation == float | None
    with pytest.raises(ow.InvalidTypeError, match="no option 'cellsize'"):
        ow.load("map.tif", cellsize=3)


def test_every_option_has_a_flag_and_every_flag_an_option():
    flags, features = ({field.name for field in dataclasses.fields(each)} for each in (WorldOptions, FeatureOptions))
    assert flags - features - {"seed"} == OPTION_NAMES - NOT_FLAGS


def test_every_option_is_described():
    assert set(re.findall(r"\w+", ow.load.__doc__)) >= OPTION_NAMES
    manual = "".join(page.read_text("utf-8") for page in (Path(__file__).parents[2] / "docs").glob("*.md"))
    assert set(re.findall(r"\w+", manual)) >= OPTION_NAMES
