"""Unattended runs: choosing the dump, the guards, resuming and housekeeping."""
