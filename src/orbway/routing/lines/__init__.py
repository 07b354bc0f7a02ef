"""Straight lines over cells: the one walk along them, and smoothing, tightening and raycasts on top of that."""
