"""Floods whose outcome is known, from an exact solution or from Landlab. The tests and the benchmark share them."""

import numpy as np

import orbway as ow

ROUGHNESS, SMOOTH, GRAVITY = 0.03, 1e-6, 9.80665


def real_time(heights, cell_size=1.0, tick_seconds=1.0, threads=1, **options):
    heights = np.asarray(heights, float)
    world = ow.World.flat(*heights.shape[::-1], heights=heights, cell_size=cell_size, real=False, **options)
    return ow.Simulation(world, threads=threads, flow="manning", tick_seconds=tick_seconds)


def manning_depth(discharge, slope, roughness=ROUGHNESS):
    """Of uniform flow, for square metres a second."""
    return (discharge * roughness / slope**0.5) ** 0.6


def flow_down_a_plane(cell_size, slope, discharge, cells=100, tick_seconds=None, roughness=ROUGHNESS, **options):
    """A steady stream from the west edge to the open east one, between two walls. Its row is y = 1."""
    speed = discharge / manning_depth(discharge, slope, roughness)
    seconds = 6 * cells * cell_size / speed
    heights = np.tile(-slope * cell_size * np.arange(cells), (3, 1))
    sim = real_time(heights, cell_size, tick_seconds or min(seconds / 20, 3600), **options)
    sim.water.roughness = roughness
    sim.world.paint([(x, y) for x in range(cells) for y in range(3) if x == 0 or y != 1], ow.Tile.WALL)
    sim.water.open_edges = True
    sim.water.add_source((1, 1), discharge * cell_size)
    sim.step(round(seconds / sim.tick_seconds))
    return sim


def hunter_depth(metres, seconds, speed, roughness):
    """Hunter et al. (2005): a front that runs over level ground at a steady speed."""
    return (7 / 3 * roughness**2 * speed**2 * np.maximum(speed * seconds - metres, 0)) ** (3 / 7)


def wetting_front(cell_size, speed, roughness, seconds=3600, tick_seconds=10):
    """The depths at the end, and the exact ones. Water enters at the exact solution's rate."""
    cells = round(1.3 * speed * seconds / cell_size)
    sim = real_time(np.zeros((1, cells)), cell_size, tick_seconds)
    sim.water.roughness = roughness
    for tick in range(round(seconds / tick_seconds)):
        sim.water.add_source((0, 0), cell_size * speed * hunter_depth(0, (tick + 0.5) * tick_seconds, speed, roughness))
        sim.step()
    return sim.world.water_depth()[0], hunter_depth((np.arange(cells) + 0.5) * cell_size, seconds, speed, roughness)


def dam_break(upstream, downstream, seconds, roughness=SMOOTH, tick_seconds=1, cells=400):
    """The metres of each cell from a dam in the middle of a level channel, and the simulation so long after it went."""
    sim, metres = real_time(np.zeros((1, cells)), 1, tick_seconds), np.arange(cells) + 0.5 - cells / 2
    sim.water.roughness = roughness
    sim.water.pour(np.ones((1, cells), bool), np.where(metres < 0, upstream, downstream))
    sim.step(round(seconds / tick_seconds))
    return metres, sim


def ritter_depth(metres, seconds, upstream):
    """Ritter (1892): a dam break over a dry bed."""
    wave = (GRAVITY * upstream) ** 0.5
    return np.clip(2 * wave - metres / seconds, 0, 3 * wave) ** 2 / (9 * GRAVITY)


def ritter_error(seconds=20):
    """The mean error in depth where the water has moved, as a share of the mean depth there."""
    metres, sim = dam_break(2, 0, seconds)
    exact = ritter_depth(metres, seconds, 2)
    return np.abs(sim.world.water_depth()[0] - exact).sum() / exact[exact < 2 - 1e-9].sum()


def stoker_bore(upstream, downstream):
    """Stoker (1957): the depth behind the bore of a dam break over a wet bed, and its speed."""
    depths = np.linspace(downstream, upstream, 200_001)[1:]
    bores = np.sqrt(GRAVITY * depths * (depths + downstream) / (2 * downstream))
    misfit = bores * (1 - downstream / depths) - 2 * (np.sqrt(GRAVITY * upstream) - np.sqrt(GRAVITY * depths))
    return depths[np.abs(misfit).argmin()], bores[np.abs(misfit).argmin()]


def stoker_error(upstream, downstream, seconds=20, **options):
    """In the place of the bore, as a share."""
    metres, sim = dam_break(upstream, downstream, seconds, **options)
    depth, speed = stoker_bore(upstream, downstream)
    front = metres[sim.world.water_depth()[0] > (depth + downstream) / 2].max() + 0.5
    return front / (speed * seconds) - 1


def thacker_error(cells=100, radius=400, depth=4, shift=60):
    """In the period of Thacker's (1981) tilted lake, which circles to and fro in a paraboloid, as a share."""
    size = 3 * radius / cells
    y, x = (np.mgrid[:cells, :cells] + 0.5 - cells / 2) * size
    period = 2 * np.pi * radius / (2 * GRAVITY * depth) ** 0.5
    sim = real_time(depth * (x**2 + y**2) / radius**2, size, 2)
    sim.water.roughness = SMOOTH
    sim.water.pour(np.ones(x.shape, bool), np.maximum(depth * (1 - ((x - shift) ** 2 + y**2) / radius**2), 0))
    centres = np.array([sim.step() and np.average(x, weights=sim.world.water_depth()) for _ in range(round(period))])
    before = np.flatnonzero((centres[:-1] > 0) & (centres[1:] <= 0))
    crossings = 2 * (before + centres[before] / (centres[before] - centres[before + 1]))
    return np.diff(crossings)[0] / period - 1


def ring_wave(toward=(1, 1, 1), cells=96, radius=1000, depth=10, angle=0.5, **options):
    """How far a wave from a hump has come in each of 24 directions, as a share of what its speed gives."""
    world = ow.World.planet(
        radius, cells, heights=np.full((6, cells, cells), -depth), sea_level=0, real=False, **options
    )
    middle = np.divide(toward, np.linalg.norm(toward))
    east = np.cross((0.3, 1, 0), middle) / np.linalg.norm(np.cross((0.3, 1, 0), middle))
    points = world.position() / (radius - depth)
    angles, bearings = (
        np.arccos(np.clip(points @ middle, -1, 1)),
        np.arctan2(points @ np.cross(middle, east), points @ east),
    )
    sim = ow.Simulation(world, threads=1, flow="manning", tick_seconds=angle * radius / (world.gravity * depth) ** 0.5)
    sim.water.roughness = SMOOTH
    sim.water.pour(angles < 0.2, 0.2 * np.exp(-((angles / 0.06) ** 2)))
    sim.step()
    weights, sectors = np.maximum(world.water_depth() - depth, 0) ** 2, (bearings / np.pi * 12 + 12).astype(int) % 24
    return (
        np.bincount(sectors.ravel(), (weights * angles).ravel()) / np.bincount(sectors.ravel(), weights.ravel()) / angle
    )


def river_to_the_sea(sea_depth, side=512, tick_seconds=60):
    """A river in flood on a wide plain that falls eastward. The last tenth is a sea, or with None more of the plain."""
    y, x = np.mgrid[:side, :side]
    shore = round(0.9 * side)
    heights = 0.01 * (shore - x) + 0.01 * np.abs(y - side / 2) + 0.1 * np.sin(x / 9) * np.cos(y / 7)
    if sea_depth is not None:
        heights[:, shore:] = -sea_depth
    sea_level = None if sea_depth is None else -0.2
    world = ow.World.flat(side, side, heights=heights, cell_size=10, sea_level=sea_level)
    sim = ow.Simulation(world, threads=1, tick_seconds=tick_seconds)
    sim.water.add_source([(0, side // 2 + row) for row in range(-8, 8)], 500)
    return sim


def _water_seconds(sim, seconds):
    sim.profile.reset()
    sim.step(round(seconds / sim.tick_seconds))
    return sim.profile["Water"].mean * sim.profile.ticks


def seconds_of_a_river(sea_depth):
    """In each of three hours. It reaches the shore in the second."""
    sim = river_to_the_sea(sea_depth)
    return [_water_seconds(sim, 3600) for _ in range(3)]


def seconds_of_water(tick_seconds):
    return _water_seconds(river_to_the_sea(None, 256, tick_seconds), 3600)


def merewether(folder):
    """The flood of June 2007 in a suburb of Newcastle, as Australian Rainfall and Runoff sets it up."""
    world = ow.load(folder / "dem.tif")
    world.add_barriers(folder / "houses.geojson")
    sim = ow.Simulation(world, tick_seconds=10)
    sim.water.roughness = np.where(world.cells_in(folder / "road.geojson"), 0.02, 0.04)
    inlet = {"type": "Point", "coordinates": (382270, 6354285)}
    sim.water.add_source(world.cells_in(inlet, 10, crs=world.crs), 19.7)
    return sim


def merewether_errors(folder):
    """The metres by which the peak surface, in the nearest wet cell, is above each surveyed mark."""
    sim = merewether(folder)
    marks = np.loadtxt(folder / "marks.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3))
    depths = sim.forecast(1000).max_depth
    rows, columns = np.nonzero(depths > 0.01)
    cells = np.array([sim.world.cell_at(ow.MapPoint(x, y))[:2] for x, y, _ in marks])
    nearest = np.hypot(columns - cells[:, :1], rows - cells[:, 1:]).argmin(axis=1)
    return (sim.world.ground() + depths)[rows[nearest], columns[nearest]] - marks[:, 2]


def read_watershed(path):
    """The heights of an ESRI ASCII grid, and the (x, y) of its lowest cell."""
    heights = np.loadtxt(path, skiprows=6)
    heights[heights == -9999] = np.nan
    return heights, tuple(map(int, np.unravel_index(np.nanargmin(heights), heights.shape)[::-1]))


def storm_outflow(heights, outlet, cell_size, rain, rain_ticks, ticks, tick_seconds):
    """The cubic metres a second that leave by the outlet in each tick. `rain` is in metres a second."""
    sim = real_time(heights, cell_size, tick_seconds)
    sim.water.add_drain(outlet)
    sim.weather.runoff_rate, drained = rain, [0.0]
    for tick in range(ticks):
        sim.weather.rain(float(tick < rain_ticks))
        sim.step()
        drained.append(-sim.water.ledger["drains"] * sim.water.unit)
    return np.diff(drained) / tick_seconds


def landlab_flow(heights, cell_size, depth=0.0, **options):
    """Landlab's OverlandFlow on the same cells, inside a ring of closed nodes."""
    from landlab import RasterModelGrid
    from landlab.components import OverlandFlow

    ground = np.pad(heights, 1, constant_values=np.nan)
    grid = RasterModelGrid(ground.shape, xy_spacing=cell_size)
    grid.add_field("topographic__elevation", np.nan_to_num(ground).ravel(), at="node")
    grid.add_field("surface_water__depth", np.pad(np.broadcast_to(depth, heights.shape), 1).ravel(), at="node")
    grid.status_at_node[np.isnan(ground).ravel()] = grid.BC_NODE_IS_CLOSED
    return OverlandFlow(grid, mannings_n=ROUGHNESS, **options)


def landlab_storm_outflow(heights, outlet, cell_size, rain, rain_ticks, ticks, tick_seconds, step_seconds=2.0):
    """As `storm_outflow`. Landlab's own choice of step is minutes long on dry ground, so it is held to 2 s."""
    flow = landlab_flow(heights, cell_size, steep_slopes=True)
    grid, outflow = flow.grid, np.zeros(ticks)
    node = (outlet[1] + 1) * grid.shape[1] + outlet[0] + 1
    grid.status_at_node[node] = grid.BC_NODE_IS_FIXED_VALUE
    links, inward, steps = grid.links_at_node[node], grid.link_dirs_at_node[node], round(tick_seconds / step_seconds)
    for tick in range(ticks):
        flow.rainfall_intensity = rain * (tick < rain_ticks)
        for _ in range(steps):
            flow.overland_flow(dt=step_seconds)
            outflow[tick] += grid.at_link["surface_water__discharge"][links] @ inward * cell_size / steps
    return outflow
