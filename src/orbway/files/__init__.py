"""Users' files as plain data: paths, text, numbers and shapes. It knows nothing of worlds."""
