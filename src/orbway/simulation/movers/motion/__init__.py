"""Moving bodies along their routes."""
