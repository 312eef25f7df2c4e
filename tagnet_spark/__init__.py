"""Recommendations from social-tagging data, on Spark."""
