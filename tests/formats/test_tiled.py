import base64
import gzip
import json
import sys
import tracemalloc
import zlib

import numpy as np
import pytest

import orbway as ow

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

pytestmark = pytest.mark.filterwarnings("ignore:.*has no walls")

FLIPPED = 0xF0000000
ROCK, MUD = 2, 3
TILES = [
    {"id": 1, "properties": [{"name": "solid", "value": True}]},
    {"id": 2, "properties": [{"name": "cost", "value": 17}]},
]
TILES_XML = """<tile id="1"><properties><property name="solid" type="bool" value="true"/></properties></tile>
    <tile id="2"><properties><property name="cost" type="int" value="17"/></properties></tile>"""


def tmx(body, tileset=f'<tileset firstgid="1">{TILES_XML}</tileset>', size=(4, 1), more=""):
    return f'<map width="{size[0]}" height="{size[1]}" tilewidth="16" tileheight="16" {more}>{tileset}{body}</map>'


def layer(ids, name="Ground", **properties):
    listed = "".join(f'<property name="{key}" value="{value}"/>' for key, value in properties.items())
    return packed_layer('encoding="csv"', ids, name, f"<properties>{listed}</properties>")


def packed_layer(attributes, data, name="Ground", properties=""):
    return f'<layer name="{name}" width="4" height="1">{properties}<data {attributes}>{data}</data></layer>'


def in_base64(content):
    return base64.b64encode(content).decode()


@pytest.fixture
def costs_of(write):
    return lambda text, **options: ow.load(write("map.tmx", text), **options).move_cost().tolist()


@pytest.mark.parametrize(
    ("compression", "pack"), [("", bytes), ("zlib", zlib.compress), ("gzip", gzip.compress), ("zstd", zstd.compress)]
)
def test_base64_layers_with_flipped_tiles(write, costs_of, compression, pack):
    data = in_base64(pack(np.array([1, ROCK | FLIPPED, MUD | FLIPPED, 0], "<u4").tobytes()))
    assert costs_of(tmx(packed_layer(f'encoding="base64" compression="{compression}"', data))) == [[10, 0, 17, 10]]
    size = {"width": 4, "height": 1}
    layers = [{"type": "tilelayer", "encoding": "base64", "compression": compression, "data": data} | size]
    document = {"tilewidth": 8, "tileheight": 8, "layers": layers, "tilesets": [{"firstgid": 1, "tiles": TILES}]}
    assert ow.load(write("map.TMJ", json.dumps(document | size))).move_cost().tolist() == [[10, 0, 17, 10]]


def test_tiles_as_xml_elements(costs_of):
    assert costs_of(tmx(packed_layer("", '<tile/><tile gid="2"/><tile gid="3"/><tile/>'))) == [[10, 0, 17, 10]]


@pytest.mark.parametrize(
    ("name", "content"), [("a.tsx", f"<tileset>{TILES_XML}</tileset>"), ("a.tsj", json.dumps({"tiles": TILES}))]
)
def test_external_tilesets_of_either_format(write, costs_of, name, content):
    write(name, content)
    assert costs_of(tmx(layer("1,12,13,0"), f'<tileset firstgid="11" source="{name}"/>')) == [[10, 0, 17, 10]]


def test_a_missing_tileset_is_needed_unless_layers_are_named(costs_of):
    text = tmx(layer("0,1,0,0"), '<tileset firstgid="1" source="lost.tsx"/>')
    with pytest.raises(ow.MissingFileError, match=r"lost\.tsx.*solid_layers="):
        costs_of(text)
    with pytest.warns(UserWarning, match=r"lost\.tsx"):
        assert costs_of(text, solid_layers="Ground") == [[10, 0, 10, 10]]


def test_the_top_cost_wins_a_tile_outranks_its_layer_and_a_wall_stays(costs_of):
    body = layer(f"1,1,{MUD},{ROCK}", cost=14) + layer("0,1,0,1", "Road", cost=8, solid="false")
    assert costs_of(tmx(body)) == [[14, 8, 17, 0]]


def test_layers_inherit_from_their_groups(costs_of):
    inner = layer("1,0,0,0", "Fence") + layer("0,1,0,0", "Gate", solid="false")
    group = f'<group name="Yard"><properties><property name="solid" value="true"/></properties>{inner}</group>'
    assert costs_of(tmx(group)) == [[0, 10, 10, 10]]
    assert costs_of(tmx(group), cost_layers={"Yard/Gate": 25}) == [[0, 25, 10, 10]]
    with pytest.raises(ow.InvalidValueError, match=r"no layer 'Walls'.*Fence"):
        costs_of(tmx(group), solid_layers=["Walls"])


def test_a_map_whose_walls_are_not_marked_says_so(costs_of):
    with pytest.warns(UserWarning, match=r"solid_layers=.*Collision, Ground"):
        assert costs_of(tmx(layer("1,1,1,1") + layer("0,1,0,0", "Collision"))) == [[10] * 4]


@pytest.mark.parametrize("body", ["", layer("1,1,1,1"), layer("1,1,1,1", cost=14)])
def test_every_map_without_walls_names_the_options_that_give_some(costs_of, body):
    with pytest.warns(UserWarning, match=r"no walls.*solid_layers=.*collision_shapes=True"):
        costs_of(tmx(body))


def test_a_named_layer_that_is_empty_gives_the_warning_too(costs_of):
    with pytest.warns(UserWarning, match="no walls"):
        costs_of(tmx(layer("0,0,0,0")), solid_layers="Ground")


def test_fractional_costs_need_a_scale(costs_of):
    text = tmx(layer("1,0,0,0", cost=2.5))
    with pytest.raises(ow.InvalidValueError, match=r"'Ground'.*cost_scale"):
        costs_of(text)
    assert costs_of(text, cost_scale=10) == [[25, 10, 10, 10]]


def test_chunks_keep_their_negative_coordinates(write):
    chunks = '<chunk x="-4" y="-2" width="2" height="1">2,0</chunk><chunk x="0" y="0" width="2" height="1">0,3</chunk>'
    objects = '<objectgroup><object name="home" x="-20" y="-1"><point/></object></objectgroup>'
    world = ow.load(write("map.tmx", tmx(packed_layer('encoding="csv"', chunks) + objects, more='infinite="1"')))
    assert (world.origin, world.shape, world.places) == ((-4, -2), (3, 6), {"home": (-2, -1, 0)})
    assert world.move_cost([(-4, -2), (1, 0)]).tolist() == [0, 17]


def test_objects_are_places_at_their_middles(write):
    objects = """<objectgroup offsetx="16">
        <object id="1" name="room" x="0" y="0" width="48" height="48"/>
        <object id="2" name="chest" gid="1" x="16" y="32" width="16" height="16"/>
        <object id="3" name="chest" gid="1" x="16" y="32" width="16" height="16" rotation="90"/>
    </objectgroup>"""
    places = ow.load(write("map.tmx", tmx(objects, size=(4, 4)))).places
    assert places == {"room": (2, 1, 0), "chest": (2, 1, 0), "chest#3": (2, 2, 0)}


def test_shapes_on_a_solid_object_layer_are_walls(costs_of):
    objects = """<objectgroup name="Collision">
        <object x="0" y="0" width="32" height="16"/>
        <object x="50" y="0" width="2" height="30"/>
        <object x="0" y="32"><polygon points="0,0 36,0 0,36"/></object>
        <object x="40" y="56"><polyline points="0,0 16,0"/></object>
    </objectgroup>"""
    expected = ow.parse_map("##.#/...#/##../#.##").move_cost().tolist()
    assert costs_of(tmx(objects, size=(4, 4)), solid_layers=["Collision"]) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (tmx(layer("1,1,1")), "'Ground' should hold 4 x 1 tiles, but holds 3"),
        (tmx(layer("1,1,1,x")), "tile numbers"),
        (tmx(layer("1,1,1,1", solid="maybe")), "solid must be true or false"),
        (tmx(packed_layer('encoding="base64" compression="zstd"', "AAAA")), "zstd"),
        (
            tmx(packed_layer('encoding="base64" compression="zstd"', in_base64(zstd.compress(bytes(16))[:-2]))),
            "cut short",
        ),
        (tmx(packed_layer('encoding="base64" compression="lzma"', "AAAA")), "compressed with 'lzma'"),
        (tmx("", more='orientation="hexagonal"'), "hexagonal"),
        (tmx("")[:-9], "cut short"),
        ('{"type": "FeatureCollection"}', "isn't a Tiled map"),
        ('<!DOCTYPE map [<!ENTITY four "4">]>' + tmx("", size=("&four;", 1)), "entities"),
    ],
)
def test_faulty_maps_say_what_is_wrong(costs_of, text, message):
    with pytest.raises(ow.FormatError, match=message):
        costs_of(text)


@pytest.mark.parametrize("method", [zlib, zstd])
def test_claims_of_size_are_refused_before_memory_is_taken(costs_of, method):
    compression = method.__name__[-4:]
    swollen = tmx(
        packed_layer(f'encoding="base64" compression="{compression}"', in_base64(method.compress(bytes(2**25))))
    )
    chunks = "".join(f'<chunk x="{at}" y="{at}" width="1" height="1">1</chunk>' for at in (0, 10**6))
    costs_of(tmx(""))
    tracemalloc.start()
    try:
        with pytest.raises(ow.FormatError, match="holds more"):
            costs_of(swollen)
        for text in (tmx("", size=(10**6, 10**6)), tmx(packed_layer("", chunks), more='infinite="1"')):
            with pytest.raises(ow.LimitError, match="max_cells="):
                costs_of(text)
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()
