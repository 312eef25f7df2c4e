"""`popular` and `rp3beta`: the simple methods that any other should beat."""
