"""`tagnet reduce` on a generated table: its time, its peak memory, and what it finds."""

import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from speed import measure

from tagnet_spark.core.location import Location
from tagnet_spark.eca.storage import load_model
from tagnet_spark.workflows.reduce.output import Reduction

BATCH_ROWS = 20_000
PLANTED = 200


def generate(folder: Path, rows: int, width: int, per_row: int) -> set[int]:
    """Write triples with a heavy tail, and labels that follow some attributes, which it returns."""
    rng = np.random.default_rng(0)
    popularity = 1 / (np.arange(width) + 200)
    planted = rng.choice(width // 20, min(PLANTED, width // 20), replace=False)
    effects = np.zeros(width)
    effects[planted] = rng.choice([-2, 2], len(planted))
    for kind in ("triples", "labels"):
        (folder / kind).mkdir()
    for start in range(0, rows, BATCH_ROWS):
        ids = np.arange(start, min(start + BATCH_ROWS, rows))
        # A few more than are needed, so that repeats can be left out.
        drawn = np.sort(rng.choice(width, (len(ids), 2 * per_row), p=popularity / popularity.sum()))
        order = rng.random(drawn.shape) + (np.diff(drawn, prepend=-1) == 0)
        cells = np.take_along_axis(drawn, order.argsort()[:, :per_row], axis=1)
        labels = effects[cells].sum(axis=1) + rng.logistic(size=len(ids)) > 0
        triples = {"row": ids.repeat(per_row), "attribute": cells.ravel()}
        triples["value"] = 1 + rng.poisson(0.5, cells.size)
        pq.write_table(pa.table(triples), folder / "triples" / f"{start}.parquet")
        pq.write_table(pa.table({"row": ids, "label": labels}), folder / f"labels/{start}.parquet")
    return set(planted.tolist())


def main() -> None:
    parser = ArgumentParser(description=__doc__, epilog="Other flags go to `tagnet reduce`.")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--attributes", type=int, default=100_000)
    parser.add_argument("--per-row", type=int, default=50)
    arguments, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, out = Path(scratch), Location.of(scratch) / "out"
        planted = generate(folder, arguments.rows, arguments.attributes, arguments.per_row)
        paths = f"--table={folder}/triples", f"--labels={folder}/labels", f"--out={out}"
        cost = measure([sys.executable, "-m", "tagnet_spark", "reduce", *paths, *flags])
        model = load_model(out)
        manifest = Reduction((out / "reductions").children()[0]).manifest.read_json()
    print(f"{cost.seconds:.0f} s, {cost.peak_bytes / 1e9:.1f} GB at most; {manifest['seconds']}")
    found = planted.intersection(model.kept.tolist())
    print(
        f"{len(model.output_cluster)} columns from {len(model.kept):,} attributes,"
        f" which include {len(found)} of the {len(planted)} planted"
    )


if __name__ == "__main__":
    main()
