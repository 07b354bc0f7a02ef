"""Points, lines and polygons, in and out."""
