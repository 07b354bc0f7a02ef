"""A whole field over a flat world of any size, a pane at a time."""
