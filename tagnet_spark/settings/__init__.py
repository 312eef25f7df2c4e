"""Typed settings. Nothing here imports a heavy library, so flags are checked at once."""
