"""Arithmetic on one neighbourhood graph."""
