"""Pictures of worlds, routes and simulations."""
