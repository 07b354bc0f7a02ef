"""The parts of `orbway evacuate`."""
