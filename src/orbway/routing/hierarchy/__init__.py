"""HPA*: the exits of chunks, the search over them, and its refinement."""
