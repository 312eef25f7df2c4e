"""Score the tags that a user might give a document.

`posts` gathers what is known of the user and of the document, `signals` turns that into votes for
tags, and `candidates` decides which may be offered. `model` learns to score those from each user's
latest posts.
"""
