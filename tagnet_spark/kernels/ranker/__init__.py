"""Retrieve, then rank.

`corpus` and `index` lay the posts out for look-up. For each query, `neighbours` finds the groups,
users and tags that resemble it, `candidates` collects their documents, and `signals` describes the
most promising. `network` scores those, having learnt from the posts that `training` hid.
"""
