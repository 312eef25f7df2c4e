"""Starting Spark, and moving blocks of arrays through it."""
