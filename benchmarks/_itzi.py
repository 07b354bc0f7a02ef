"""Times Itzi's solver. It is a script of its own, since Itzi needs a later Python than Orbway does.

It takes a .npy file of heights, the cell size, the depth and the seconds of a run, and prints the time of its best run.
"""

import sys
import time
from datetime import timedelta

import numpy as np
from itzi_core.data_containers import SurfaceFlowParameters
from itzi_core.rasterdomain import RasterDomain
from itzi_core.surfaceflow import SurfaceFlowSimulation

heights, (cell, depth, seconds) = np.load(sys.argv[1]).astype(np.float32), map(float, sys.argv[2:])
domain = RasterDomain(np.float32, np.zeros(heights.shape, bool), (cell, cell))
for name, values in ("ground_elevation", heights), ("friction", 0.03), ("water_depth", depth):
    domain.update_array(name, np.full(heights.shape, values, np.float32))
flow, times = SurfaceFlowSimulation(domain, SurfaceFlowParameters()), []
for _ in range(4):
    left, began = seconds, time.perf_counter()
    while left > 1e-3:
        flow.dt = min(flow.solve_dt().dt, timedelta(seconds=left))
        flow.step(compute_vdir=False, compute_froude=False)
        left -= flow.dt.total_seconds()
    times.append(time.perf_counter() - began)
print(min(times[1:]))
