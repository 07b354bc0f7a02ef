import numpy as np
import pytest

import orbway as ow


def test_the_legend_has_every_tile():
    assert ow.parse_map(".%R#b_+H^>v<").tile().tolist() == [list(ow.Tile)]


def test_the_legend_has_every_condition():
    world = ow.parse_map("1234567~/dmMsS*?X")
    assert world.water_level()[0].tolist() == [1, 2, 3, 4, 5, 6, 7, 7]
    assert world.wetness()[1].tolist() == [1, 2, 3, 0, 0, 0, 0, 0]
    assert world.snow()[1].tolist() == [0, 0, 0, 1, 2, 3, 0, 0]
    assert np.isnan(world.ground((6, 1)))
    assert world.move_cost((7, 1)) == 90


def test_a_route_climbs_from_a_cellar_to_a_loft_between_named_places():
    world = ow.parse_map("""
        // Indentation and comments don't count.
        A = place cellar
        B = floor, cost 20, place the loft
        level 1
        H_B
        level 0
        H..
        level -1
        H.A
    """)
    route = ow.Navigator(world).route("cellar", "the loft")
    assert world.levels == range(-1, 2)
    assert route.cells[:, 2].tolist() == [-1, -1, -1, 0, 1, 1, 1]
    assert route.cost == pytest.approx(6.8)


def test_the_legend_option_takes_tiles_costs_and_words():
    world = ow.parse_map("T★w", legend={"T": ow.Tile.ROCK, "★": 33, "w": "floor, water 2"}, cell_size=2)
    assert (world.move_cost().tolist(), world.cell_size) == ([[0, 33, 12]], 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("..\n.q", "line 2, column 2: 'q' isn't in the legend"),
        ("A cave\n..", "line 1, column 1.*title"),
        ("...\n..", "line 2 has 2 cells, but line 1 has 3"),
        ("..\n..\nlevel 1\n..", "level 1 has 1 rows"),
        (".\nlevel 0\n.", "level 0 a second time"),
        ("k = snow 9\nk", "line 1: 'snow 9'"),
        ("k = wall, water 2\nk", "can't hold water"),
        ("A = place home\nAA", "more than one cell"),
        ("\n\n", "no rows"),
    ],
)
def test_a_faulty_drawing_names_the_cause_and_the_line(text, message):
    with pytest.raises(ow.FormatError, match=message):
        ow.parse_map(text)


def test_a_pasted_name_matches_a_typed_one():
    assert ow.parse_map("A = place Zu\u0308rich\u00a0HB\n.A").cell_at("Z\u00fcrich HB") == (1, 0, 0)


def test_the_sea_lies_level_round_what_is_drawn_and_fills_dug_cells():
    world = ow.parse_map("level -1/.%%%%%/level 0/.#+_?1", sea_level=0.5)
    assert world.water_depth()[0] == pytest.approx([0.5, 0, 0, 0.5, 0, 0.5], abs=0.001)
    assert world.water_level((0, 0, -1)) == 7


def test_a_cost_of_0_or_inf_in_the_legend_is_a_wall():
    assert ow.parse_map("ab", legend={"a": 0, "b": np.inf}).tile().tolist() == [[ow.Tile.WALL] * 2]


def test_a_drawn_map_is_real_only_if_it_is_said_to_be(write):
    options = {"heights": [[0, 9]], "cell_size": 30}
    assert not ow.parse_map("..", **options).is_real
    assert not ow.load(write("a.txt", ".."), **options).is_real
    assert ow.parse_map("..", real=True).is_real
    octile = write("a.map", "type octile\nheight 1\nwidth 2\nmap\n..\n")
    assert [ow.load(octile, cell_size=30, real=real).is_real for real in (None, True)] == [False, True]
