"""Classes, projects, and properties that belong to the game."""

import json

import pytest

import orbway as ow

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:.*has no walls")


def custom_class(name, *members):
    return {"type": "class", "name": name, "members": list(members)}


def member(name, value, of_class=None):
    return {"name": name, "value": value} | ({"type": "class", "propertyType": of_class} if of_class else {})


def project(*classes):
    return json.dumps({"propertyTypes": [{"type": "enum", "name": "Wall", "values": ["a"]}, *classes]})


PROJECT = project(
    custom_class("Wall", member("solid", True)),
    custom_class("Mud", member("cost", 17)),
    custom_class("Terrain", member("solid", False), member("cost", 0)),
    custom_class("House", member("body", {}, "Wall")),
    custom_class("Ruin", member("body", {"solid": False}, "Wall")),
    custom_class("Bog", member("ground", {"cost": 40}, "Mud")),
)


def listed(*items):
    return f"<properties>{''.join(items)}</properties>"


def value(name, value):
    return f'<property name="{name}" value="{value}"/>'


def nested(name, of_class, *items):
    return f'<property name="{name}" type="class" propertytype="{of_class}">{listed(*items)}</property>'


def one_cell(tile="", in_tile="", layer="", objects=""):
    return f"""<map width="1" height="1" tilewidth="8" tileheight="8">
        <tileset firstgid="1"><tile id="0" {tile}>{in_tile}</tile></tileset>
        <layer name="L" width="1" height="1" {layer}><data encoding="csv">{0 if objects else 1}</data></layer>
        <objectgroup>{objects}</objectgroup></map>"""


@pytest.fixture
def cost_of(write, tmp_path):
    """The map lies two folders below its project."""
    (tmp_path / "maps/town").mkdir(parents=True)
    write("game.tiled-project", PROJECT)
    return lambda text, **options: ow.load(write("maps/town/a.tmx", text), **options).move_cost((0, 0))


@pytest.mark.parametrize(
    ("text", "cost"),
    [
        (one_cell('type="Wall"'), 0),
        (one_cell('class="Mud"'), 17),
        (one_cell('type="Unknown"'), 10),
        (one_cell('type="Terrain"'), 10),
        (one_cell('type="House"'), 0),
        (one_cell('type="Ruin"'), 10),
        (one_cell('type="Bog"'), 40),
        (one_cell(layer='class="Wall"'), 0),
        (one_cell('type="Terrain"', layer='class="Wall"'), 0),
        (one_cell('type="Wall"', listed(value("solid", "false"))), 10),
        (one_cell('type="Bog"', listed(nested("ground", "Mud"))), 40),
        (one_cell('type="House"', listed(nested("body", "Wall", value("solid", "false")))), 10),
        (one_cell("", listed(nested("nav", "Wall"))), 0),
        (one_cell("", listed(nested("a", "Unknown", nested("b", "Unknown", value("Solid", "true"))))), 0),
        (one_cell("", listed(nested("nav", "Mud", value("cost", 30)), value("cost", 12))), 12),
        (one_cell(objects='<object type="Wall" width="8" height="8"/>'), 0),
        (one_cell('type="Wall"', objects='<object gid="1" y="8"/>'), 0),
        (one_cell('type="Wall"', objects='<object type="Mud" gid="1" y="8"/>'), 17),
        (one_cell("", listed(value("cost", 12)), objects='<object type="Mud" gid="1" y="8"/>'), 12),
    ],
)
def test_classes_give_their_members_as_tiled_shows_them(cost_of, text, cost):
    assert cost_of(text, object_costs=True) == cost


def test_classes_in_json(write):
    write("game.tiled-project", PROJECT)
    nav = [{"name": "nav", "type": "class", "propertytype": "Bog", "value": {"ground": {"cost": 50}}}]
    tiles = [{"id": 0, "type": "House"}, {"id": 1, "properties": nav}]
    size = {"width": 3, "height": 1}
    layers = [{"type": "tilelayer", "class": "Mud", "data": [1, 2, 3]} | size]
    document = {"tilewidth": 8, "tileheight": 8, "layers": layers, "tilesets": [{"firstgid": 1, "tiles": tiles}]}
    assert ow.load(write("a.tmj", json.dumps(document | size))).move_cost().tolist() == [[0, 50, 17]]


def test_an_object_has_the_class_of_its_template(write, cost_of):
    write("maps/wall.tx", '<template><object type="Wall" width="8" height="8"/></template>')
    assert cost_of(one_cell(objects='<object template="../wall.tx"/>')) == 0


def test_the_nearest_project_counts_and_two_there_must_agree(write, cost_of):
    write("maps/a.tiled-project", project(custom_class("Wall", member("cost", 25))))
    assert cost_of(one_cell('type="Wall"')) == 25
    write("maps/b.tiled-project", PROJECT)
    with pytest.raises(ow.FormatError, match=r"a\.tiled-project.*b\.tiled-project.*disagree"):
        cost_of(one_cell('type="Wall"'))


@pytest.mark.parametrize(
    ("content", "message"),
    [(PROJECT[:-9], "cut short"), (project(custom_class("Wall", member("inner", {}, "Wall"))), "holds itself")],
)
def test_a_faulty_project_is_refused_only_by_a_map_with_classes(write, cost_of, content, message):
    write("game.tiled-project", content)
    assert cost_of(one_cell()) == 10
    with pytest.raises(ow.FormatError, match=rf"game\.tiled-project.*{message}"):
        cost_of(one_cell('type="Wall"'))


def test_a_map_without_walls_names_the_classes_that_no_project_defines(cost_of):
    with pytest.warns(UserWarning, match=r"no walls.*\.tiled-project.*Rock"):
        cost_of(one_cell('type="Rock"'))


@pytest.mark.parametrize("price", [500, -1, 4.99, "3 gold"])
def test_a_price_on_an_object_is_ignored_with_a_warning(cost_of, price):
    sword = f'<object name="Sword">{listed(value("Cost", price))}</object>'
    with pytest.warns(UserWarning, match=r"'Sword'.*game's own.*1 more"):
        assert cost_of(one_cell(objects=sword + sword.replace("Sword", "Axe"))) == 10


@pytest.mark.parametrize("price", [0, 5, 150])
@pytest.mark.parametrize("shape", ['gid="1" y="8"', 'x="4" y="4"'])
def test_a_cost_on_a_tile_object_or_a_point_may_be_a_price_and_is_not_guessed(cost_of, shape, price):
    priced = listed(value("cost", price))
    text = one_cell("", priced, objects=f'<object name="Boots" {shape}>{"" if "gid" in shape else priced}</object>')
    with pytest.raises(ow.FormatError, match=r"'Boots'.*price.*object_costs=True.*object_costs=False"):
        cost_of(text)
    assert (cost_of(text, object_costs=True), cost_of(text, object_costs=False)) == (price, 10)


def test_a_cost_is_not_in_doubt_on_an_area_a_wall_or_an_object_layer(cost_of):
    def in_mud(objects):
        return one_cell(objects=objects).replace("<objectgroup>", '<objectgroup class="Mud">')

    area = in_mud(f'<object width="8" height="8">{listed(value("cost", 30))}</object>')
    assert (cost_of(area), cost_of(area, object_costs=False)) == (30, 17)
    assert cost_of(in_mud('<object gid="1" y="8"/>')) == 17
    assert cost_of(one_cell('type="Wall"', listed(value("cost", 100)), objects='<object gid="1" y="8"/>')) == 0


def test_a_price_on_a_tile_leaves_it_the_cost_of_its_layer(cost_of):
    with pytest.warns(UserWarning, match="500.*game's own"):
        assert cost_of(one_cell("", listed(value("Cost", 500)), layer='class="Mud"')) == 17


def test_the_properties_of_a_tile_that_is_not_used_do_not_matter(cost_of):
    assert cost_of(one_cell("", listed(value("cost", 0.5), value("solid", "top")), objects="<object/>")) == 10
