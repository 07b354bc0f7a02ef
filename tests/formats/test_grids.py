"""Grids in .npy, CSV, ESRI ASCII, PNG and Moving AI files, and the options that all share."""

import io
import struct
import sys
import zlib

import numpy as np
import pytest
from PIL import Image

import orbway as ow

COSTS = [[10, 14, 0], [8, 10, 17]]
ASCII = "ncols 3\nnrows 2\nxllcorner 1000\nyllcorner 2000\ncellsize 2.5\nNODATA_value -1\n1.5 2 3\n4 -1 6\n"
MOVING_AI = "type octile\nheight 2\nwidth 4\nmap\n.GS@\nOTW.\n"
SAVED_AS = {
    "plain": str.encode,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "blank last lines": lambda text: (text + "\n \n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}


def png(array, **options):
    buffer = io.BytesIO()
    Image.fromarray(array).save(buffer, "PNG", **options)
    return buffer.getvalue()


def png_by_hand(width, height, depth, colour_type, rows):
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


@pytest.mark.parametrize("encode", SAVED_AS.values(), ids=SAVED_AS)
def test_text_files_read_the_same_however_they_were_saved(write, encode):
    assert ow.load(write("A.CSV", encode("10,14,0\n8,10,17\n"))).move_cost().tolist() == COSTS
    assert ow.load(write("A.TXT", encode(".b#\n_.m\n"))).move_cost().tolist() == COSTS
    assert ow.load(write("A.MAP", encode(MOVING_AI))).move_cost().tolist() == [[10, 10, 10, 0], [0, 0, 0, 10]]
    np.testing.assert_array_equal(ow.load(write("A.ASC", encode(ASCII))).ground(), [[1.5, 2, 3], [4, np.nan, 6]])


@pytest.mark.parametrize(
    "text",
    [
        "10;14;0\n8;10;17",
        "10\t14\t0\n8\t10\t17",
        "10 14  0\n 8 10 17",
        "sep=;\n10;14;0\n8;10;17",
        '"10", "14", "0"\n"8", "10", "17"',
        "10,0;14,0;0,0\n8,0;10,0;17,0",
        '"10,0","14,0","0,0"\n"8,0","10,0","17,0"',
        "Costs; by cell\n\n10,14,0\n8,10,17",
        "Costs,2024,\n,,\n10,14,0\n8,10,17\n,,",
        "# made by a script\n10,14,0\n8,10,17",
        "A,B,C\n10,14,0\n8,10,17",
        ",0,1,2\n0,10,14,0\n1,8,10,17",
        ",A,B,C\n1,10,14,0\n2,8,10,17",
        "north,10,14,0\nsouth,8,10,17",
        ",,,,\n,10,14,0,\n,8,10,17,",
        "10,14,inf\n8,10,17",
        "10,14,NA\n8,10,17",
    ],
)
def test_csv_as_spreadsheets_save_it(write, text):
    assert ow.load(write("costs.csv", text)).move_cost().tolist() == COSTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("10,14\n8,mud", "line 2, column 2: 'mud'"),
        ("X,X\n8,10", "line 1, column 1: 'X'"),
        ("#DIV/0!,14\n8,10", "line 1, column 1: '#DIV/0!'"),
        ("10,14\n8", "line 2 has 1 values, but line 1 has 2"),
        ("10,,14\n8,8,8", "line 1, column 2 is empty"),
        ("Title\n10,14\n8,1.5", r'line 3, column 2 holds 1.5.*cost_scale.*kind="heights"'),
        ("10,14\n-3,10", r'line 2, column 1 holds -3.*kind="heights"'),
        ("1,234;5\n6;7", "line 1: 1,234 could have.*decimal="),
        ("0,1,2\n10,10,10", "line 1 counts up"),
        ("x,y,z\n1,2,3", "list of points"),
        ("just words", "no rows of numbers"),
    ],
)
def test_doubtful_csv_names_the_cause_and_the_line(write, text, message):
    with pytest.raises(ow.FormatError, match=message):
        ow.load(write("costs.csv", text))


@pytest.mark.parametrize(
    ("text", "decimal", "heights"),
    [
        ("1,234;5", ",", [1.234, 5]),
        ("1,234;5", ".", [1234, 5]),
        ("1.234;5,5", None, [1234, 5.5]),
        ('"1,234",5.5', None, [1234, 5.5]),
        ("1.234,\N{MINUS SIGN}5", None, [1.234, -5]),
        ("1,,2", None, [1, np.nan, 2]),
    ],
)
def test_csv_heights_take_the_decimal_mark_from_the_file_or_the_option(write, text, decimal, heights):
    np.testing.assert_array_equal(ow.load(write("a.csv", text), kind="heights", decimal=decimal).ground(), [heights])


@pytest.mark.parametrize(
    "text",
    [
        ASCII.upper(),
        ASCII.replace(".", ","),
        "Survey of the east field\n" + ASCII,
        ASCII.replace("corner 1000", "center 1001.25").replace("corner 2000", "center 2001.25"),
        ASCII.replace("3\n4", "3 4"),
        ASCII.replace("NODATA_value -1\n", "").replace("-1", "-9999"),
    ],
)
def test_esri_ascii_in_its_other_forms(write, text):
    world = ow.load(write("a.asc", text))
    np.testing.assert_array_equal(world.ground(), [[1.5, 2, 3], [4, np.nan, 6]])
    assert world.cell_at([ow.MapPoint(1000.1, 2004.9), ow.MapPoint(1007.4, 2000.1)]).tolist() == [[0, 0, 0], [2, 1, 0]]


def test_esri_ascii_takes_its_coordinate_system_from_the_file_beside_it(write):
    from rasterio.crs import CRS

    write("a.prj", CRS.from_epsg(32631).to_wkt(version="WKT1_ESRI"))
    world = ow.load(write("a.asc", ASCII.replace("1000", "500000")))
    assert world.latlon((0, 0)) == pytest.approx((0.018, 3), abs=0.001)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.asc", ASCII.replace("4 -1", "4 -l"), "line 8, column 2"),
        ("a.asc", ASCII[:-3], "5 values.*3 x 2.*Line 8 has 2"),
        ("a.asc", ASCII.replace("2.5", "0"), "line 5: cellsize"),
        ("a.map", MOVING_AI.replace("OTW.", "OT."), "line 6 has 3 cells"),
        ("a.map", MOVING_AI.replace("W", "x"), "line 6: 'x'"),
        ("a.map", MOVING_AI[:-5], "1 rows"),
        ("a.csv", "", "is empty"),
        ("a.xlsx", "PK", "Save the sheet as CSV"),
        ("a.bin", "nothing known", "no format that Orbway reads"),
    ],
)
def test_faulty_files_say_what_is_wrong(write, name, text, message):
    with pytest.raises(ow.FormatError, match=message):
        ow.load(write(name, text))


def test_a_16_bit_png_is_not_clipped_to_8(write):
    path = write("a.PNG", png(np.array([[0, 300, 9244]], np.uint16)))
    assert ow.load(path).ground().tolist() == [[0, 300, 9244]]
    assert ow.load(path, height_scale=0.5, height_offset=-10).ground().tolist() == [[-10, 140, 4612]]


def test_transparent_pixels_are_holes_at_both_depths(write):
    shallow = write("a.png", png(np.array([[[9, 9, 9, 255], [1, 2, 3, 0]]], np.uint8)))
    deep = write("b.png", png_by_hand(2, 1, 16, 4, b"\0" + struct.pack(">4H", 9244, 65535, 7, 0)))
    np.testing.assert_array_equal(ow.load(shallow).ground(), [[9, np.nan]])
    np.testing.assert_array_equal(ow.load(deep).ground(), [[9244, np.nan]])


def test_a_colour_png_asks_for_a_channel(write):
    path = write("a.png", png(np.array([[[1, 2, 3]]], np.uint8)))
    with pytest.raises(ow.FormatError, match="band="):
        ow.load(path)
    assert ow.load(path, band=2).ground((0, 0)) == 2


def test_a_png_with_a_world_file_has_its_coordinates(write):
    write("a.pgw", "5\n0\n0\n-5\n1002.5\n1997.5\n")
    world = ow.load(write("a.png", png(np.zeros((2, 2), np.uint8))))
    assert (world.cell_size, world.cell_at(ow.MapPoint(1007, 1999))) == (5, (1, 0, 0))


def test_a_picture_twice_as_wide_as_high_is_a_planet_when_given_a_radius(write):
    values = np.zeros((16, 32), np.uint8)
    values[:8, 16:] = 200
    world = ow.load(write("a.png", png(values)), radius=1000)
    assert world.ground([ow.LatLon(45, 90), ow.LatLon(45, -90), ow.LatLon(-45, 90)]) == pytest.approx([200, 0, 0])


def test_npy_holds_costs_unless_told_otherwise(write):
    path = write("a.npy", np.array([[1.0, 1.5], [np.inf, np.nan]]))
    with pytest.raises(ow.FormatError, match=r'cell \(1, 0\) holds 1.5.*cost_scale.*kind="heights"'):
        ow.load(path)
    assert ow.load(path, cost_scale=10).move_cost().tolist() == [[10, 15], [0, 0]]
    np.testing.assert_array_equal(ow.load(path, kind="heights", nodata=1).ground(), [[np.nan, 1.5], [np.nan] * 2])


def test_npy_of_six_faces_is_a_planet(write):
    faces = np.arange(1, 25).reshape(6, 2, 2)
    path = write("a.npy", faces)
    with pytest.raises(ow.InvalidValueError, match="radius="):
        ow.load(path)
    np.testing.assert_array_equal(ow.load(path, radius=1e4, kind="heights").ground(), faces)
    np.testing.assert_array_equal(ow.load(path, radius=1e4).move_cost(), faces)


@pytest.mark.parametrize("array", [np.array([[True]]), np.array([[{}]], object), np.ones(3), np.ones((0, 2))])
def test_npy_that_is_no_grid_of_numbers_is_refused(write, array):
    with pytest.raises(ow.FormatError, match=r"a\.npy"):
        ow.load(write("a.npy", array))


def test_a_window_of_a_plain_grid_keeps_its_cell_numbers(write):
    heights = write("a.npy", np.arange(20).reshape(4, 5))
    world = ow.load(heights, costs=np.arange(1, 21).reshape(4, 5), bounds=(1, 2, 3, 4), cell_size=50)
    assert (world.origin, world.shape, world.ground((2, 3)), world.move_cost((2, 3))) == ((1, 2), (2, 2), 17, 18)


def test_headers_that_claim_too_much_are_refused(write):
    claims = {
        "a.png": png_by_hand(60_000, 60_000, 8, 0, b""),
        "a.map": MOVING_AI.replace("2", "60000").replace("4", "60000"),
        "a.asc": ASCII.replace("ncols 3", "ncols 60000").replace("nrows 2", "nrows 60000"),
    }
    for name, content in claims.items():
        with pytest.raises(ow.LimitError, match=r"max_(cells|bytes)="):
            ow.load(write(name, content))
    with pytest.raises(ow.LimitError, match="max_bytes="):
        ow.load(write("a.csv", "10,10,10"), max_bytes=4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"radious": 3}, "no option 'radious'"),
        ({"solid_layers": ["a"]}, "solid_layers= doesn't apply"),
        ({"cells": 8}, "cells= is for a planet"),
        ({"kind": "heights", "cost_scale": 10}, "cost_scale= needs costs"),
        ({"kind": "costs", "height_scale": 2}, "height_scale= is for heights"),
        ({"costs": [[10]]}, "same size"),
        ({"bounds": (1, 2)}, "bounds must be"),
        ({"cost_table": {10: "dear"}}, "cost_table"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(write, options, message):
    with pytest.raises(ow.OrbwayError, match=message):
        ow.load(write("a.npy", np.array(COSTS)), **options)


def test_a_missing_file_is_the_built_in_error_too(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"nowhere\.tif") as caught:
        ow.load(tmp_path / "nowhere.tif")
    assert isinstance(caught.value, ow.OrbwayError)


def test_only_rasters_need_the_geo_extra(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "rasterio", None)
    assert ow.load(write("a.asc", ASCII)).shape == (2, 3)
    with pytest.raises(ow.MissingExtraError, match="geo"):
        ow.load(write("a.tif", b"II*\0"))


def test_walls_among_a_planets_costs_dont_heap_up_its_sea(write):
    costs = np.full((6, 4, 4), 10)
    costs[:, 1:3] = 0
    planet = ow.load(write("faces.npy", costs), radius=100, sea_level=0.5)
    assert planet.water_depth() == pytest.approx(np.where(costs, 0.5, 0), abs=0.001)
