"""`hybrid`, `mutual`, `walk` and `eca`: methods on each user's neighbourhood graph."""
