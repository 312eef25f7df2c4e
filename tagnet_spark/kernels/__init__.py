"""Arithmetic on plain arrays. Nothing here imports Spark."""
