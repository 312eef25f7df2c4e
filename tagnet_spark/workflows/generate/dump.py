"""Write a generated site as CiteULike's two files."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.workflows.generate.shapes import Shape
from tagnet_spark.workflows.generate.site import BATCH_POSTS, Codes, Site
from tagnet_spark.workflows.generate.words import tag_names

OPENED = np.datetime64("2004-11-04", "us")
LIFETIME = np.datetime64("2013-03-10", "us") - OPENED
# A prime above any article count: multiplying by it shuffles the ids, so none gives away its kind.
SHUFFLE = 2_654_435_761


def write_dump(
    folder: Path, shape: Shape, seed: int = 0, *, compress: bool = False
) -> tuple[Path, Path]:
    """Write `current` and `linkouts` into `folder`, and return their paths.

    Text is made a batch at a time: memory holds only the users and the posts of shared articles.
    """
    folder.mkdir(parents=True, exist_ok=True)
    suffix = ".bz2" if compress else ""
    posts, linkouts = folder / f"current{suffix}", folder / f"linkouts{suffix}"
    rng = np.random.default_rng(seed)
    site = Site(shape, rng)
    _write(posts, _post_lines(site, shape, rng))
    _write(linkouts, _linkout_lines(site, rng))
    return posts, linkouts


def _post_lines(site: Site, shape: Shape, rng: np.random.Generator) -> Iterator[pa.Array]:
    salt = rng.bytes(8)
    users = pa.array(
        hashlib.md5(salt + str(user).encode(), usedforsecurity=False).hexdigest()
        for user in range(shape.users)
    )
    done = 0
    for batch in site.batches():
        turn = done + np.arange(len(batch.user)) + rng.random(len(batch.user))
        done += len(batch.user)
        # The square root makes the site busier as it ages.
        time = _text(OPENED + LIFETIME * np.sqrt(turn / shape.posts))
        post = _join(_ids(site, batch.article), "|", users.take(batch.user), "|", time, "+00|")
        yield _join(post.take(batch.post), tag_names(batch.tag), "\n")


def _linkout_lines(site: Site, rng: np.random.Generator) -> Iterator[pa.Array]:
    for start in range(0, site.linked_articles, BATCH_POSTS):
        ids = _ids(site, np.arange(start, min(start + BATCH_POSTS, site.linked_articles)))
        kind = rng.random(len(ids))
        # 10.5555 is the DOI prefix for examples. A fifth of the articles have two linkouts.
        doi, pubmed, arxiv = (
            ids.filter(chosen) for chosen in (kind < 0.7, (kind >= 0.5) & (kind < 0.9), kind >= 0.9)
        )
        yield _join(doi, "|DOI   ||10.5555/", doi, "||\n")
        yield _join(pubmed, "|PMID  |", pubmed, "|||\n")
        number = pc.utf8_slice_codeunits(pc.utf8_lpad(arxiv, 4, "0"), -4)
        yield _join(arxiv, "|ARXIV ||0801.", number, "||\n")


def _ids(site: Site, articles: Codes) -> pa.Array:
    return _text(1 + articles * SHUFFLE % site.articles)


def _text(values: np.ndarray) -> pa.Array:
    return pa.array(values).cast(pa.string())


def _join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _write(path: Path, batches: Iterable[pa.Array]) -> None:
    """Write under another name first, so that a file with the real name is whole."""
    partial = path.with_name(f".partial-{path.name}")
    with pa.output_stream(partial, compression="detect") as stream:
        for lines in batches:
            whole = pa.ListArray.from_arrays([0, len(lines)], lines)
            stream.write(pc.binary_join(whole, "")[0].as_buffer())
    partial.replace(path)
