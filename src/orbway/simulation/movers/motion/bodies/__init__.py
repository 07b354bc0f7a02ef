"""Movers with a radius, which overlap neither each other nor walls."""
