import json
import os
import signal
import subprocess
import sys
import textwrap
import zipfile
from functools import reduce
from operator import getitem

import numpy as np
import pytest

import orbway as ow
from orbway.base._saved import digest
from orbway.world._world_state import world_state

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


def python(program, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(program), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def same(a, b):
    return digest(world_state(a)) == digest(world_state(b))


def rewrite_manifest(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["orbway.json"])
    change(manifest)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"orbway.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


@pytest.fixture
def village():
    world = ow.parse_map("A = place well\nA.b#H\nm3s?.\nlevel 1\n...._\n.....", cell_size=2)
    world.add_link((0, 0), (4, 1), 0.5)
    return world


@pytest.fixture
def saved(village, tmp_path):
    ow.save(village, tmp_path / "village.orbway")
    return tmp_path / "village.orbway"


def test_a_flat_world_comes_back_whole(village, saved):
    loaded = ow.load(saved)
    assert same(loaded, village)
    assert (loaded.places, loaded.links, loaded.water_level((1, 1))) == (village.places, village.links, 3)
    loaded.paint((1, 0), ow.Tile.WALL)
    assert not same(loaded, village)


def test_a_planet_keeps_a_centre_of_any_size(tmp_path):
    heights = np.random.default_rng(0).normal(size=(6, 5, 5))
    planet = ow.World.planet(100, 5, heights=heights, center=(10**30 + 1, 0, 0), sea_level=0)
    ow.save(planet, tmp_path / "a.ORBWAY")
    loaded = ow.load(tmp_path / "a.ORBWAY")
    assert same(loaded, planet)
    assert loaded.center == (10**30 + 1, 0, 0)


def test_a_region_keeps_its_coordinate_system(raster, tmp_path):
    world = ow.load(raster(np.zeros((4, 4)), (10, 50, 0.01, 0.01), "EPSG:4326"))
    ow.save(world, tmp_path / "a.orbway")
    assert ow.load(tmp_path / "a.orbway").latlon((1, 1)) == world.latlon((1, 1))


def test_a_lazy_planet_keeps_its_edits_and_asks_for_its_function(tmp_path):
    def hills(directions):
        return 100 * directions[:, 1]

    earth, path = ow.World.planet(6_371_000, 10_000_000, heights=hills), tmp_path / "earth.orbway"
    earth.paint(ow.LatLon(10, 20), ow.Tile.WALL)
    ow.save(earth, path)
    with pytest.raises(ow.InvalidValueError, match="heights="):
        ow.load(path)
    loaded = ow.load(path, heights=hills)
    assert (loaded.tile(ow.LatLon(10, 20)), loaded.ground(ow.LatLon(30, 0))) == (ow.Tile.WALL, pytest.approx(50, 1e-5))


def test_another_function_under_a_lazy_planets_sea_is_named_as_a_cause(tmp_path):
    earth = ow.World.planet(6_371_000, 10_000_000, heights=lambda _: -3.0, sea_level=0)
    earth.paint(ow.LatLon(10, 20), ow.Tile.BUSH)
    ow.save(earth, tmp_path / "earth.orbway")
    with pytest.raises(ow.FormatError, match="heights= isn't the function"):
        ow.load(tmp_path / "earth.orbway", heights=lambda _: -4.0)


def test_a_storm_goes_on_in_a_new_process_as_if_never_stopped(tmp_path):
    world = ow.World.flat(24, 24, heights=np.random.default_rng(1).random((24, 24)))
    simulation = ow.Simulation(world, seed=3)
    simulation.water.pour((5, 5), 4.0)
    simulation.water.add_source((20, 3), 0.5)
    simulation.weather.rain(1.0)
    simulation.step(45)
    ow.save(simulation, tmp_path / "storm.orbway")
    simulation.step(90)
    program = "import sys, orbway; s = orbway.load(sys.argv[1], threads=1); s.step(90); print(s.state_hash())"
    result = python(program, tmp_path / "storm.orbway")
    assert result.stdout.strip() == simulation.state_hash(), result.stderr


def test_the_same_world_gives_the_same_file(village, saved, tmp_path):
    ow.save(village, tmp_path / "again.orbway")
    assert (tmp_path / "again.orbway").read_bytes() == saved.read_bytes()


SAVE_UNDER_A_SIZE_LIMIT = """
    import resource, signal, sys, numpy, orbway
    world = orbway.World.flat(200, 200, heights=numpy.random.default_rng(0).random((200, 200)))
    orbway.save(world, sys.argv[1] + ".trial.orbway")
    signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    try:
        orbway.save(world, sys.argv[1])
    except orbway.FileAccessError as error:
        print(error)
"""


@posix_only
def test_a_full_disk_leaves_the_earlier_save_and_no_scraps(village, saved):
    assert "can't be written" in python(SAVE_UNDER_A_SIZE_LIMIT, saved, "SIG_IGN").stdout
    assert same(ow.load(saved), village)
    assert not list(saved.parent.glob(".*"))


@posix_only
def test_a_process_killed_in_mid_write_leaves_the_earlier_save(village, saved):
    assert python(SAVE_UNDER_A_SIZE_LIMIT, saved, "SIG_DFL").returncode == -signal.SIGXFSZ
    assert same(ow.load(saved), village)


@posix_only
def test_saving_keeps_a_link_and_the_files_permissions(saved, tmp_path):
    saved.chmod(0o600)
    (tmp_path / "latest.orbway").symlink_to(saved)
    ow.save(ow.World.flat(7, 7), tmp_path / "latest.orbway")
    assert (ow.load(saved).shape, saved.stat().st_mode & 0o777) == ((7, 7), 0o600)


def test_no_cut_or_changed_byte_gives_another_world(village, saved, write):
    whole = saved.read_bytes()
    for position in range(0, len(whole), 7):
        with pytest.raises(ow.FormatError):
            ow.load(write("cut.orbway", whole[:position]))
        changed = whole[:position] + bytes([whole[position] ^ 0x11]) + whole[position + 1 :]
        try:
            loaded = ow.load(write("changed.orbway", changed))
        except ow.OrbwayError:
            continue
        assert same(loaded, village)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(version=4), "newer Orbway"),
        (lambda manifest: manifest["world"]["arrays"]["tile"].update(dtype="|O"), "damaged"),
        (lambda manifest: manifest["world"]["arrays"]["tile"].update(shape=[10**6, 10**6]), "stated size"),
        (lambda manifest: manifest["world"]["values"].update(size=[10**6, 10**6]), r"village\.orbway.*damaged"),
    ],
)
def test_a_false_manifest_is_refused(saved, change, message):
    rewrite_manifest(saved, change)
    with pytest.raises(ow.FormatError, match=message):
        ow.load(saved)


def test_the_limits_hold_for_saves(saved):
    with pytest.raises(ow.LimitError, match="max_cells="):
        ow.load(saved, max_cells=9)
    with pytest.raises(ow.LimitError, match="max_bytes="):
        ow.load(saved, max_bytes=100)


def test_bad_arguments_write_nothing(village, write, tmp_path):
    original = write("map.csv", "10")
    for subject, path in (
        (village, original),
        (village, tmp_path / "no/a.orbway"),
        (original, village),
        (3, "a.orbway"),
    ):
        with pytest.raises(ow.OrbwayError):
            ow.save(subject, path)
    assert (list(tmp_path.iterdir()), original.read_text()) == ([original], "10")


def unbalanced():
    world = ow.World.flat(3, 3, sea_level=1)
    world._water_store.ledger["rain"] += 1
    return world


def with_a_lost_mover():
    sim = ow.Simulation(ow.World.flat(9, 9))
    sim.movers.spawn((0, 0))
    sim._traffic.roster.bodies["point"][0, 0] = 8
    return sim


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: ow.World.planet(1e6, 10**6, heights=np.nan), "heights must be a finite number"),
        (lambda: ow.World.planet(10, 4, center=(10**5000, 0, 0)), "center holds a whole number of over"),
        (lambda: ow.Simulation(ow.World.flat(2, 2), seed=10**5000), "seed holds a whole number of over"),
        (unbalanced, "ledger doesn't balance"),
        (with_a_lost_mover, "position isn't in its cell"),
    ],
)
def test_a_save_that_could_not_be_loaded_is_refused_and_the_old_file_stays(tmp_path, make, reason):
    path = tmp_path / "a.orbway"
    path.write_bytes(b"old")
    with pytest.raises(ow.OrbwayError, match=reason):
        ow.save(make(), path)
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"a.orbway": b"old"}


@pytest.fixture
def saved_walk(village, tmp_path):
    simulation = ow.Simulation(village)
    simulation.movers.spawn((0, 0), walker=ow.Walker(max_wade=1))
    ow.save(simulation, tmp_path / "walk.orbway")
    return tmp_path / "walk.orbway"


@pytest.mark.parametrize(
    ("where", "key"),
    [
        ((), "zones"),
        (("world",), "zones"),
        (("world", "values"), "zones"),
        (("world", "values"), "water.pumps"),
        (("world", "values", "water.ledger"), "tides"),
        (("simulation", "values"), "season"),
        (("simulation", "values"), "weather.hail"),
        (("simulation", "values"), "movers.bodies.mass"),
        (("simulation", "values"), "movers.kind0.flock"),
        (("simulation", "values", "movers.kind0.walker"), "wings"),
    ],
)
def test_an_unknown_entry_is_refused_as_newer(saved_walk, where, key):
    rewrite_manifest(saved_walk, lambda manifest: reduce(getitem, where, manifest).update({key: 1}))
    with pytest.raises(ow.FormatError, match=f"{key.split('.')[-1]}.*newer Orbway"):
        ow.load(saved_walk)
