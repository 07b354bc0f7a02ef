"""Journeys: a coarse way over a whole paged world, refined level by level just ahead of the walker."""
