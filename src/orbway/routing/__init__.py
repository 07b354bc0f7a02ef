"""Route finding: the graph, A*, the hierarchy, smoothing and cost fields."""
