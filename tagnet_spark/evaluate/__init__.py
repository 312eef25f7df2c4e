"""Splits, metrics and significance."""
