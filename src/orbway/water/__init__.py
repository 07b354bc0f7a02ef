"""Moves the water that a world holds."""
