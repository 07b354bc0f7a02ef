"""Grids of numbers and their place on a map."""
