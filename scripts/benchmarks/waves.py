"""How often the spam warning fires on ordinary nights and on spam waves. Needs no Spark."""

import tempfile
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from tagnet_spark.clean.distributions import fit_lines, spam_warning
from tagnet_spark.core.arrays import Integers, distinct, pack
from tagnet_spark.ingest import kinds
from tagnet_spark.ingest.check import load_table
from tagnet_spark.ingest.settings import InputSettings
from tagnet_spark.store.manifest import Counts, Histograms, Input, Manifest
from tagnet_spark.workflows.generate.dump import write_dump
from tagnet_spark.workflows.generate.shapes import SHAPES, Shape

Wave = Callable[[Generator, pd.DataFrame, int], pd.DataFrame]
"""Given a night and a number of posts, the rows that spam adds to it."""

REAL = ("bibsonomy", "movielens", "lastfm")


def load(posts: Path, linkouts: Path) -> pd.DataFrame:
    """A dump in codes, with whether each row's document has a linkout."""
    settings = InputSettings()
    rows = load_table(str(posts), kinds.posts(settings)).to_pandas()
    linked = load_table(str(linkouts), kinds.linkouts(settings))["doc"].to_pandas()
    codes = {name: pd.factorize(rows[name])[0] for name in ("user", "doc", "tag")}
    return rows.assign(**codes, linked=rows["doc"].isin(linked))


def generated(shape: Shape, seed: int) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        return load(*write_dump(Path(folder), shape, seed))


def manifest_of(night: pd.DataFrame) -> Manifest:
    """As much of a run's manifest as the warning reads."""
    linkouts = Input(path="", rows=0, malformed=0)
    manifest = Manifest.model_construct(id="before", inputs={"linkouts": linkouts})
    for stage, rows in (("read", night), ("spam_removed", night[night["linked"]])):
        user, doc, tag = (rows[name].to_numpy() for name in ("user", "doc", "tag"))
        group = pd.factorize(pack(user, tag))[0]
        sizes = Histograms(user=_sizes(user, doc), tag=_sizes(tag, doc), group=_sizes(group, doc))
        posts = sum(size * count for size, count in sizes.user.items())
        manifest.counts[stage] = Counts.model_construct(posts=posts, groups=group.max() + 1)
        manifest.papers_per[stage], manifest.fits[stage] = sizes, fit_lines(sizes)
    return manifest


def _sizes(holder: Integers, doc: Integers) -> dict[int, int]:
    sizes = np.bincount(distinct(pack(holder, doc)) >> 32)
    return dict(pd.Series(sizes[sizes > 0]).value_counts().items())


def ordinary_nights(rng: Generator, site: pd.DataFrame, count: int) -> Iterator[pd.DataFrame]:
    """Each night adds up to 5% more posts, deletes up to 2%, and opens and closes accounts."""
    post, users = site.groupby(["user", "doc"]).ngroup().to_numpy(), site["user"].max() + 1
    added, deleted = (
        np.searchsorted(start + np.cumsum(rng.uniform(0, most, count)), rng.random(post.max() + 1))
        for start, most in ((1 - 0.025 * count, 0.05), (0, 0.02))
    )
    opened, closed = (
        np.searchsorted(start + np.cumsum(rng.uniform(0, most, count)), rng.random(users))
        for start, most in ((1 - 0.005 * count, 0.01), (0, 0.005))
    )
    first = np.maximum(added[post], opened[site["user"]])
    last = np.minimum(deleted[post], closed[site["user"]])
    return (site[(first <= night) & (night < last)] for night in range(count))


def _new_posts(rng: Generator, night: pd.DataFrame, users: Integers) -> pd.DataFrame:
    """A new document for each entry of `users`, under a few of the tags in honest use."""
    docs = night["doc"].max() + 1 + np.arange(len(users))
    posts = pd.DataFrame({"user": users, "doc": docs})
    rows = posts.loc[posts.index.repeat(rng.integers(1, 6, len(posts)))]
    return rows.assign(tag=rng.choice(night["tag"][night["linked"]], len(rows)))


def _accounts(rng: Generator, night: pd.DataFrame, sizes: Integers) -> pd.DataFrame:
    users = night["user"].max() + 1 + np.repeat(np.arange(len(sizes)), sizes)
    return _new_posts(rng, night, users)


def _stuffing(rng: Generator, night: pd.DataFrame, posts: int) -> pd.DataFrame:
    rows = _accounts(rng, night, np.array([posts // 10]))
    rows = rows.loc[rows.index.repeat(5)]
    return rows.assign(tag=night["tag"].max() + 1 + rng.integers(10 * posts, size=len(rows)))


def _promoters(rng: Generator, night: pd.DataFrame, posts: int) -> pd.DataFrame:
    rows = _accounts(rng, night, rng.integers(5, 16, posts // 10))
    return rows.assign(doc=night["doc"].max() + 1 + rows["doc"] % 20)


def _hijacked(rng: Generator, night: pd.DataFrame, posts: int) -> pd.DataFrame:
    victims = rng.choice(night["user"].unique(), posts // 40, replace=False)
    return _new_posts(rng, night, victims.repeat(40))


def _one_tag_each(rng: Generator, night: pd.DataFrame, posts: int) -> pd.DataFrame:
    weights = rng.lognormal(0, 1, posts // 40)
    rows = _accounts(rng, night, rng.multinomial(posts, weights / weights.sum()))
    return rows.assign(tag=rows.groupby("user")["tag"].transform("first"))


def _sharing_tags(rng: Generator, night: pd.DataFrame, posts: int) -> pd.DataFrame:
    rows = _accounts(rng, night, rng.integers(20, 61, posts // 40))
    return rows.assign(tag=night["tag"].max() + 1 + rng.integers(5, size=len(rows)))


def _relentless(rng: Generator, night: pd.DataFrame, posts: int) -> pd.DataFrame:
    return _accounts(rng, night, np.array([posts])).assign(tag=night["tag"].max() + 1)


def _mimics(rng: Generator, night: pd.DataFrame, posts: int) -> pd.DataFrame:
    """Copies of accounts drawn at random, which no statistic of shape can tell from growth."""
    honest = night[night["linked"]]
    sizes = honest.groupby("user")["doc"].nunique().sample(frac=1, random_state=rng)
    rows = honest[honest["user"].isin(sizes.index[sizes.cumsum() - sizes < posts])]
    return rows.assign(**{name: rows[name] + night[name].max() + 1 for name in ("user", "doc")})


WAVES: dict[str, Wave] = {
    "identical accounts": lambda rng, night, posts: _accounts(rng, night, np.full(posts // 30, 30)),
    "accounts of 10 to 60 posts": lambda rng, night, posts: _accounts(
        rng, night, rng.integers(10, 61, posts // 35)
    ),
    "one-post accounts": lambda rng, night, posts: _accounts(rng, night, np.full(posts, 1)),
    "three huge accounts": lambda rng, night, posts: _accounts(rng, night, np.full(3, posts // 3)),
    "one account stuffing tags": _stuffing,
    "accounts promoting 20 documents": _promoters,
    "hijacked accounts": _hijacked,
    "accounts sharing five tags": _sharing_tags,
    "varied accounts with one tag each": _one_tag_each,
    "one account with one tag": _relentless,
    "copies of real accounts": _mimics,
}


def with_wave(
    rng: Generator, night: pd.DataFrame, wave: str, posts: int, *, linked: bool
) -> pd.DataFrame:
    return pd.concat([night, WAVES[wave](rng, night, posts).assign(linked=linked)])


def alarms(nights: Iterable[pd.DataFrame]) -> list[bool]:
    return [bool(spam_warning(*pair)) for pair in pairwise(map(manifest_of, nights))]


def _real_nights(site: pd.DataFrame, count: int) -> Iterator[pd.DataFrame]:
    """The site at the end of each of its last days with any post."""
    day = site["time"].dt.floor("D")
    return (site[day <= last] for last in day.drop_duplicates().nlargest(count + 1)[::-1])


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="replay the real corpora in this folder too")
    parser.add_argument("--scale", type=float, default=1, help="times the demo's size")
    parser.add_argument("--share", type=float, default=0.1, help="a wave's share of the posts")
    parser.add_argument("--seeds", type=int, nargs=2, default=(200, 220), metavar=("FROM", "TO"))
    arguments = parser.parse_args()
    flagged: dict[str, list[bool]] = {}
    for seed in range(*arguments.seeds):
        rng = np.random.default_rng(seed)
        site = generated(SHAPES["demo"].scaled(arguments.scale), seed)
        nights = list(ordinary_nights(rng, site, 11))
        flagged.setdefault("ordinary nights", []).extend(alarms(nights))
        before = manifest_of(nights[-2])
        posts = round(before.counts["read"].posts * arguments.share)
        for wave in WAVES:
            for linked in (False, True):
                now = manifest_of(with_wave(rng, nights[-1], wave, posts, linked=linked))
                name = f"{wave}, {'with' if linked else 'no'} linkouts"
                flagged.setdefault(name, []).append(bool(spam_warning(before, now)))
    for name in REAL if arguments.data else ():
        folder = arguments.data / "splits" / name
        site = load(folder / "current.bz2", folder / "linkouts.bz2")
        flagged[f"{name}, its last days"] = alarms(_real_nights(site, 200))
    for name, results in flagged.items():
        print(f"{name:<50}{sum(results):>4} of {len(results)} flagged")


if __name__ == "__main__":
    main()
