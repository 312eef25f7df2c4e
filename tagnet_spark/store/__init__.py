"""Run folders: writing, publishing and lookup."""
