"""Giving movers routes, and keeping those routes good."""
