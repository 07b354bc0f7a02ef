"""All terrain state, the cost rule and the generators."""
