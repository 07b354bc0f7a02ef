"""Rain, snow and what they leave on the ground."""
