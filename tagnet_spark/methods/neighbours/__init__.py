"""`user` and `tag`: the exact cosine join, and votes by the k nearest."""
