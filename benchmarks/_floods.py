"""Floods whose outcome is known, from an exact solution or from Landlab. The tests and the benchmark share them."""

import numpy as np

import orbway as ow

ROUGHNESS = 0.03


def real_time(heights, cell_size=1.0, tick_seconds=1.0, threads=1, **options):
    heights = np.asarray(heights, float)
    world = ow.World.flat(*heights.shape[::-1], heights=heights, cell_size=cell_size, real=False, **options)
    return ow.Simulation(world, threads=threads, flow="manning", tick_seconds=tick_seconds)


def manning_depth(discharge, slope, roughness=ROUGHNESS):
    """Of uniform flow, for square metres a second."""
    return (discharge * roughness / slope**0.5) ** 0.6


def flow_down_a_plane(cell_size, slope, discharge, cells=100, tick_seconds=None):
    """A steady stream from the west edge to the open east one, between two walls. Its row is y = 1."""
    speed = discharge / manning_depth(discharge, slope)
    seconds = 6 * cells * cell_size / speed
    heights = np.tile(-slope * cell_size * np.arange(cells), (3, 1))
    sim = real_time(heights, cell_size, tick_seconds or min(seconds / 20, 3600))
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
