"""Two ways of matching text, on plain arrays.

`terms` cuts text up, `words` indexes the terms, and `word_matcher` searches them for the `profile`
of each of some `topics`. `vectors` indexes an encoder's output, and `vector_matcher` searches that.
`index` holds both, tests whether they say anything about the posts, and offers those that do to the
ranker as sources.
"""
