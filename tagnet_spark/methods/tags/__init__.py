"""Tags for a post, from the ranker's index."""
