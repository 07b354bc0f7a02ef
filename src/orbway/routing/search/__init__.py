"""The one search over cells, with its queue and its heuristic."""
