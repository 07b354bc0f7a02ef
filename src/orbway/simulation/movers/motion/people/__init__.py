"""Crowding: how people slow each other down, and queue where the way is narrow."""
