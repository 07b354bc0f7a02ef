"""What every layer shares: errors, checks of arguments and of saved state, array types and progress bars."""
