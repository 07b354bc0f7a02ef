"""Giving cells the values of rasters whose pixels are not the cells."""
