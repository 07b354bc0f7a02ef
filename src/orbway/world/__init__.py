"""The public World, its cost rule and its edits."""
