"""`ranker`, the default method."""
