import pickle

import geopandas
import numpy as np
import pytest
import shapely

import orbway as ow


def layer(geometries, **columns):
    return geopandas.GeoDataFrame(columns, geometry=list(geometries))


@pytest.mark.parametrize("on_planet", [False, True])
def test_each_feature_gets_the_cells_that_it_takes_alone(on_planet):
    rng = np.random.default_rng(3)
    world = ow.World.planet(6_371_000, 40) if on_planet else ow.World.flat(70, 70, origin=(-5, -5))
    crs, points = None if on_planet else "metres", rng.uniform(0, 60, (12, 3, 2))
    shapes = [shapely.Point(each[0]).buffer(9) for each in points[:4]] + list(map(shapely.LineString, points[4:8]))
    shapes += [shapely.MultiLineString([points[8], points[8] + 0.1]), shapely.Point(points[9, 0])]
    shapes += [shapely.GeometryCollection([shapely.Point(points[10, 0]), shapely.LineString(points[11])])]
    places = world.places_in(layer(shapes), crs=crs)
    assert len(places) == len(shapes)
    for place, shape in zip(places, shapes, strict=True):
        np.testing.assert_array_equal(place.cells[:, :-1], world.cells_in(shape, crs=crs, sparse=True))


def test_names_levels_and_attributes():
    world, boxes = ow.World.flat(9, 9, levels=(0, 1)), [shapely.box(x, 0.5, x + 2, 2.5) for x in (0.5, 4.5)]
    cores = layer(boxes, area=[4.5, 4.25], core_ID=[7.0, 12.0], level=[0, 1])
    places = pickle.loads(pickle.dumps(world.places_in(cores, crs="metres")))
    assert places.names == ["7", "12"]
    assert places["12"].cells.tolist() == [[5, 1, 1], [6, 1, 1], [5, 2, 1], [6, 2, 1]]
    assert (places[1:][0].properties["area"], places[-1].name) == (4.25, "12")
    assert world.places_in(cores, "AREA", crs="metres").names == ["4.5", "4.25"]
    with pytest.raises(ow.UnknownIdError, match="No place is named '8'"):
        places["8"]
    with pytest.raises(ow.OutOfBoundsError, match="feature 2: 12 is on level 1"):
        ow.World.flat(9, 9).places_in(cores, crs="metres")


def test_an_area_off_the_map_is_left_out_and_named():
    world, shapes = ow.World.flat(9, 9), layer([shapely.box(20, 20, 30, 30), shapely.box(6.5, 6.5, 30, 30)])
    with pytest.warns(UserWarning, match=r"a place that lies off this map, left out: \['place 1'\]"):
        (place,) = world.places_in(shapes, crs="metres")
    assert (place.name, len(place.cells)) == ("place 2", 4)
    with pytest.raises(ow.InvalidValueError, match="wholly off this map"):
        world.places_in(shapes[:1], crs="metres")


def test_places_serve_as_cells():
    world = ow.World.flat(4, 1)
    wood, hut = ow.Place("wood", np.array([[True, True, False, False]])), ow.Place("hut", (3, 0))
    world.paint([wood, hut], ow.Tile.BUSH)
    assert (world.move_cost().tolist(), world.move_cost(hut)) == ([[14, 14, 10, 14]], 14)
    with pytest.raises(ow.InvalidValueError, match="'void' has no cells"):
        world.paint(ow.Place("void", []), ow.Tile.BUSH)
