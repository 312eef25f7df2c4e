"""A corpus in integer codes: its rows, sets and vocabulary."""
