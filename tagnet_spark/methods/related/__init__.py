"""The nearest documents to each document, and the nearest people to each interest."""
