"""Straight lines across cells, and string pulling."""
