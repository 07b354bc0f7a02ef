"""What `make` runs to keep and package Orbway."""
