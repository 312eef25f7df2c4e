"""Each command from start to finish, and the Python calls."""
