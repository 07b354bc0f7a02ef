"""Generated terrain, planets and colonies."""
