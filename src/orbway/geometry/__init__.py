"""Coordinates: cube faces, projection, seams, great circles and gravity."""
