"""Fields and routes that go in any direction, and not only in the eight of the grid."""
