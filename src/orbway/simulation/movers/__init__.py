"""Crowds that walk the terrain."""
