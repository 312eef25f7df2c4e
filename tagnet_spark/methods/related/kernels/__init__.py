"""Plain arrays in and out, with no Spark."""
