"""The tick: weather, water, movers and the profiler."""
