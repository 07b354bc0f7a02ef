"""CSV files: grids and lists of places."""
