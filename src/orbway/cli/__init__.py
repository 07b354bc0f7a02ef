"""The `orbway` command."""
