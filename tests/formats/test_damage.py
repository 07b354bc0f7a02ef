"""Whatever is done to a file, its reader gives a result or an OrbwayError."""

import base64
import io
import json
import re
import zipfile
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import orbway as ow
from orbway.files._options import Options
from orbway.formats._movingai import find_map, read_scenarios
from orbway.formats.tables._places import read_places

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")

LIMITS = {"max_cells": 10_000, "max_bytes": 10**6}
PACKED = base64.b64encode(zlib.compress(np.array([1, 0, 2, 1], "<u4").tobytes())).decode()
TMX = f"""<map orientation="orthogonal" width="2" height="2" tilewidth="8" tileheight="8" infinite="0">
<tileset firstgid="1"><tile id="1"><properties><property name="cost" value="17"/></properties>
<objectgroup><object x="1" y="0" width="2" height="8"/><object><polyline points="0,0 8,0"/></object></objectgroup>
</tile><tileoffset x="2" y="-3"/><grid orientation="isometric" width="8" height="4"/></tileset>
<group name="g" offsetx="1"><properties><property name="solid" value="true"/></properties>
<layer name="a" width="2" height="2"><data encoding="base64" compression="zlib">{PACKED}</data></layer>
<objectgroup><object id="1" name="p" x="3" y="4" rotation="9"><polygon points="0,0 9,0 0,9"/></object>
<object id="2" gid="2" x="3" y="9" width="8" height="8"/></objectgroup></group>
<layer name="b" width="2" height="2"><data encoding="csv">1,2,0,1</data></layer></map>"""
TILE = {
    "id": 1,
    "type": "Rock",
    "imagewidth": 16,
    "properties": [{"name": "solid", "value": True}, {"name": "nav", "type": "class", "value": {"cost": 12}}],
    "objectgroup": {"objects": [{"x": 1, "width": 9, "height": 2, "ellipse": True}]},
}
PROJECT = {
    "propertyTypes": [
        {"type": "class", "name": "Rock", "members": [{"name": "nav", "type": "class", "propertyType": "Nav"}]},
        {"type": "class", "name": "Nav", "members": [{"name": "cost", "value": 12}]},
    ]
}
TMJ = {
    "type": "map",
    "infinite": True,
    "tilewidth": 8,
    "tileheight": 8,
    "tilesets": [{"firstgid": 1, "tileoffset": {"x": 9}, "tiles": [TILE]}],
    "layers": [
        {"type": "tilelayer", "offsetx": 8, "chunks": [{"x": -2, "y": 0, "width": 2, "height": 1, "data": [1, 2]}]},
        {"type": "objectgroup", "objects": [{"name": "p", "gid": 2, "x": -3, "y": 4, "polyline": [{"x": 0, "y": 1}]}]},
    ],
}


def in_memory(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


SAMPLES = {
    "a.csv": b'Title\n,0,1,2\n0,10,"14",0\n1,8,10,17\n',
    "heights.csv": b"1,5;2.000,5;NA\n-3;4e2;6\n",
    "a.asc": b"ncols 2\nnrows 2\nxllcorner 100\nyllcenter 200\ncellsize 5\nNODATA_value -1\n1 2.5\n-1 4\n",
    "degrees.asc": b"ncols 2\nnrows 2\nxllcorner 10\nyllcorner 50\ndx 0.01\ndy 0.02\n1 2\n3 4\n",
    "a.map": b"type octile\nheight 2\nwidth 3\nmap\n..@\nT..\n",
    "a.txt": b"k = bush, water 2, place here\nlevel 0\n.k#\nmH?\nlevel 1\n_~.\n.H>\n",
    "a.tmx": TMX.encode(),
    "a.tmj": json.dumps(TMJ).encode(),
    "a.npy": in_memory(lambda file: np.save(file, np.full((2, 3), 10.0))),
    "a.png": in_memory(lambda file: Image.new("I;16", (3, 2), 900).save(file, "PNG")),
    "a.scen": b"version 1\n0\tmaps/a.map\t3\t2\t0\t0\t2\t1\t2.41\n",
    "places.csv": b'Places\nname;lat;lon;level\n"A; b";1,5 N;-2;0\nB;3;4;\n',
}
ODD_WORDS = ["", "0", "-1", "9" * 12, "9" * 5000, "1e308", "1e-320", "nan", "inf", "0.5", "null", "[]", "{}", "x", "²"]
ODD_WORDS += ['"', ",", ";", "\n", "\0", "<", "\ufeff"]
ODD_VALUES = st.sampled_from(
    [None, True, -1, 0, 2**70, 0.5, 1e308, float("nan"), "", "x", [], [[1], 2], [None], {}, {"x": 1}]
)


@st.composite
def damaged(draw, content):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        stop = draw(st.integers(start, min(start + 8, len(content))))
        words = [found.span() for found in re.finditer(rb"[\w.]+", content)]
        if words and draw(st.booleans()):
            start, stop = draw(st.sampled_from(words))
        insert = draw(st.sampled_from(ODD_WORDS).map(str.encode) | st.binary(max_size=3))
        content = content[:start] + insert + (content[stop:] if draw(st.integers(0, 7)) else b"")
    return content


@st.composite
def with_a_value_replaced(draw, document):
    if not isinstance(document, dict | list) or not document or draw(st.integers(0, 9)) == 9:
        return draw(ODD_VALUES)
    copy = document.copy()
    key = draw(st.sampled_from(list(copy) if isinstance(copy, dict) else range(len(copy))))
    copy[key] = draw(with_a_value_replaced(copy[key]))
    return copy


def read(path):
    if path.suffix == ".scen":
        scenarios = read_scenarios(path, Options())
        with suppress(ow.MissingFileError):
            find_map(path, scenarios[0].map_name)
        return scenarios
    if path.stem == "places":
        return read_places(path, Options(), on_planet=True)
    if path.suffix in (".tmx", ".tmj"):
        return ow.load(path, collision_shapes=True, object_costs=True, **LIMITS)
    return ow.load(path, kind="heights" if path.stem == "heights" else None, **LIMITS)


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_bytes_raise_only_orbway_errors(write, name):
    assert read(write(name, SAMPLES[name]))

    @settings(max_examples=200)
    @given(damaged(SAMPLES[name]))
    def check(content):
        with suppress(ow.OrbwayError):
            assert read(write(name, content))

    check()


@settings(max_examples=300)
@given(with_a_value_replaced(TMJ))
def test_odd_values_in_tiled_json_raise_only_orbway_errors(write, document):
    with suppress(ow.OrbwayError):
        assert read(write("a.tmj", json.dumps(document)))


@given(with_a_value_replaced(PROJECT))
def test_odd_values_in_a_tiled_project_raise_only_orbway_errors(write, project):
    write("a.tiled-project", json.dumps(project))
    with suppress(ow.OrbwayError):
        assert read(write("a.tmj", json.dumps(TMJ)))


def test_odd_values_in_a_manifest_raise_only_orbway_errors(tmp_path):
    path = tmp_path / "a.orbway"
    ow.save(ow.Simulation(ow.parse_map("A = place a\nA3\n.#")), path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}

    @settings(max_examples=300)
    @given(with_a_value_replaced(json.loads(members["orbway.json"])))
    def check(manifest):
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in (members | {"orbway.json": json.dumps(manifest)}).items():
                archive.writestr(name, content)
        with suppress(ow.OrbwayError):
            assert isinstance(read(path), ow.Simulation)

    check()
