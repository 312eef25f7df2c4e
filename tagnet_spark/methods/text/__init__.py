"""What documents say, as evidence for the ranker: their words, and a sentence encoder's vectors."""
