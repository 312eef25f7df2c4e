"""Suggested tags and their baselines, on the test posts of TagRec's BibSonomy sample."""

import argparse
from pathlib import Path

import tagnet_spark


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[3] / "shared" / "data")
    folder = parser.parse_args().data / "bibsonomy-tagrec"

    results = tagnet_spark.evaluate(
        str(folder / "bib_sample.txt"),
        test=str(folder / "bib_sample_test.txt"),
        test_like_posts=True,
        columns="user,doc,time,tag",
        tag_separator=",",
        task="tags",
        cutoff=10,
    )
    print("| Method | Posts | MAP@10 | Recall@10 |\n|---|---|---|---|")
    for row in results.to_dict("records"):
        print(f"| {row['label']} | {row['count']} | {row['map_at']:.3f} | {row['recall_at']:.3f} |")


if __name__ == "__main__":
    main()
