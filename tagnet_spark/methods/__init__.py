"""The ways to make lists. Each family has a folder with its settings, kernels and Spark step."""
