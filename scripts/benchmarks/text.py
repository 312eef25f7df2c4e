"""What titles add on citeulike-a: for documents that nobody has saved, and for hidden halves."""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import tagnet_spark

ENCODER = "Xenova/all-MiniLM-L6-v2"
TASKS = ("unsaved", "halves")
TEXTS = ("none", "shuffled", "words", "static", "encoder")


def libraries(folder: Path) -> pd.DataFrame:
    """Line n of users.dat has the size of user n's library, and then its documents."""
    lines = (folder / "users.dat").read_text().splitlines()
    pairs = [(user, int(doc)) for user, line in enumerate(lines) for doc in line.split()[1:]]
    return pd.DataFrame(pairs, columns=["user", "doc"])


def unsaved(folder: Path) -> dict:
    test = str(folder / "cold-test.csv.bz2")
    return {"posts": str(folder / "cold-train.csv.bz2"), "test": test, "only": test, "cutoff": 20}


def halves(folder: Path) -> dict:
    posts = libraries(folder).sample(frac=1, random_state=0)
    by_user = posts.groupby("user")
    hidden = by_user.cumcount() < by_user["doc"].transform("size") // 2
    return {"posts": posts[~hidden], "test": posts[hidden], "cutoff": 100}


def distil(name: str, folder: Path) -> str:
    """A static model, made as Model2Vec makes them: each token is encoded once, by itself, and a
    text's vector is a weighted mean of its tokens'. A token's rank stands in for its frequency."""
    import onnx
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(shutil.copy(hf_hub_download(name, "tokenizer.json"), folder))
    tokenizer.padding = None
    compiled = tokenizer.compile()
    ends, count = compiled.encode("").ids, compiled.get_vocab_size()
    session, rows = onnxruntime.InferenceSession(hf_hub_download(name, "onnx/model.onnx")), []
    for tokens in np.array_split(np.arange(count), count // 256):
        ids = np.column_stack(np.broadcast_arrays(ends[0], tokens, ends[1]))
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        rows.append(session.run(None, feed)[0].mean(axis=1))
    vectors, frequency = np.concatenate(rows), 1 / np.arange(2, count + 2)
    weights = 1e-4 / (1e-4 + frequency / frequency.sum())
    table = (weights[:, None] * (vectors - vectors.mean(axis=0))).astype(np.float32)
    table[ends] = 0

    make, kinds = onnx.helper, onnx.TensorProto
    graph = make.make_graph(
        [make.make_node("Gather", ["table", "input_ids"], ["vectors"])],
        "static",
        [make.make_tensor_value_info("input_ids", kinds.INT64, [None, None])],
        [make.make_tensor_value_info("vectors", kinds.FLOAT, [None, None, table.shape[1]])],
        [onnx.numpy_helper.from_array(table, "table")],
    )
    model = make.make_model_gen_version(graph, opset_imports=[make.make_opsetid("", 17)])
    onnx.save(model, folder / "model.onnx")
    return str(folder)


def text_settings(text: str, folder: Path, model: str, scratch: Path) -> dict:
    titles = pd.read_csv(folder / "titles.csv")
    if text == "shuffled":
        titles["title"] = np.random.default_rng(0).permutation(titles["title"])
    encoder = distil(model, scratch) if text == "static" else model if text == "encoder" else None
    return {} if text == "none" else {"titles": titles, "text_model": encoder}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[3] / "shared" / "data")
    parser.add_argument("--tasks", nargs="+", default=TASKS, choices=TASKS)
    parser.add_argument("--texts", nargs="+", default=TEXTS, choices=TEXTS)
    parser.add_argument("--text-model", default=ENCODER)
    flags = parser.parse_args()

    folder = flags.data / "citeulike-a"
    print("| Task | Text | Cut-off | Recall | MAP |\n|---|---|---|---|---|")
    for text in flags.texts:
        with tempfile.TemporaryDirectory() as scratch:
            given = text_settings(text, folder, flags.text_model, Path(scratch))
            for task in flags.tasks:
                if task == "unsaved" and text == "none":  # Such documents are then unknown.
                    continue
                split = unsaved(folder) if task == "unsaved" else halves(folder)
                [row] = tagnet_spark.evaluate(**split, **given, methods=["ranker"]).itertuples()
                figures = f"{row.cutoff} | {row.recall_at:.4f} | {row.map_at:.4f}"
                print(f"| {task} | {text} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
