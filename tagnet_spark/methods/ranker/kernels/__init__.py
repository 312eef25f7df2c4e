"""Retrieve, then rank.

`corpus` and `index` lay the posts out for look-up. For each owner's `library`, and then for each of
their queries, `neighbours` finds the groups, users and tags that resemble it, and `candidates`
collects their votes for documents. `blend` picks the most promising, and `evidence` and the
`sources` give those their `signals`. `network` scores them, after `fitting` it to the posts that
`splits` hid.
"""
