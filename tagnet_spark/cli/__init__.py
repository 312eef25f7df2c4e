"""Flags in, messages out."""
