"""What every layer shares: errors, settings, locations and arrays."""
