"""A world's chunks: their arrays, their sources, paging and the change log."""
