"""The arithmetic of Entropic Component Allocation."""
