"""The second spam test: looking up the documents that have no linkout."""
