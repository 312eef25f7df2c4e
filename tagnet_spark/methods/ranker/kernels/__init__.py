"""Retrieve, then rank.

`corpus` and `index` lay the posts out for look-up. For each query, `neighbours` finds the groups,
users and tags that resemble it, `candidates` collects their documents, and `evidence`, `context`
and `diffusion` give the most promising their `signals`. `network` scores those, having learnt from
the posts that `training` hid.
"""
