"""Laying shapes on a world's cells."""
