"""The similarity join, neighbourhoods and the methods."""
