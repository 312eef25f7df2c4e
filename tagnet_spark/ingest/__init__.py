"""Files to posts and linkouts."""
