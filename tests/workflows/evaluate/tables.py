import pyarrow as pa


def table_of(docs_by_key):
    """From {(user, tag): documents}."""
    rows = [
        {"user": user, "tag": tag, "doc": doc}
        for (user, tag), docs in docs_by_key.items()
        for doc in docs
    ]
    return pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(("user", "tag", "doc"), pa.string())))
