"""Grids of costs as isochrones and as labelled arrays."""
