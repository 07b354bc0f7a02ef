"""The water that a world holds, and edits to it."""
