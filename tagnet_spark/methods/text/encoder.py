"""A sentence encoder from the Hugging Face hub or a folder, run by ONNX Runtime."""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagnet_spark.core.errors import InputError
from tagnet_spark.methods.text.kernels.terms import LONGEST_TEXT

Float16s: TypeAlias = NDArray[np.float16]

MOST_TOKENS = 128
BATCH_TOKENS = 512

_LIBRARIES = ("faiss", "huggingface_hub", "onnxruntime", "tokenizers")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_TOKENIZER, _POOLING = "tokenizer.json", "1_Pooling/config.json"
_GRAPHS = ("onnx/model.onnx", "model.onnx")
_FILES = (_TOKENIZER, _POOLING, *_GRAPHS, *(f"{graph}_data" for graph in _GRAPHS))


class Encoder(NamedTuple):
    """Names one model exactly. It is small, so it travels, and each process loads the files."""

    address: str
    revision: str | None
    """The commit on the hub, or `None` for a folder."""
    digest: str
    width: int

    def encode(self, texts: Sequence[str]) -> Float16s:
        """A unit vector for each text."""
        return _loaded(self.address, self.revision, self.digest).encode(texts)


def find_encoder(address: str) -> Encoder:
    """Downloads the model if need be, and tries it."""
    require_libraries()
    if (folder := Path(address).expanduser()).is_dir():
        address, revision = str(folder.resolve()), None
    elif _HUB_NAME.fullmatch(address):
        folder = _download(address, None)
        revision = folder.name
    else:
        raise InputError(f"--text-model {address}: not a folder, nor an OWNER/NAME on the hub")
    digest = _digest(folder)
    return Encoder(address, revision, digest, _loaded(address, revision, digest).width)


def require_libraries() -> None:
    if missing := [name for name in _LIBRARIES if find_spec(name) is None]:
        raise InputError(f"--text-model needs {missing[0]}: pip install 'tagnet-spark[text]'")


class _Model:
    def __init__(self, folder: Path, graph: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
        tokenizer.padding, tokenizer.truncation = None, Truncation(MOST_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Spark runs a task on every core.
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        pooling = (
            json.loads((folder / _POOLING).read_bytes()) if (folder / _POOLING).exists() else {}
        )
        self._first_token_only = bool(pooling.get("pooling_mode_cls_token"))
        self.width = self._pooled([self._tokenizer.encode("a").ids]).shape[1]

    def encode(self, texts: Sequence[str]) -> Float16s:
        """A batch has texts of one length, so none is padded, and none affects another's vector."""
        tokens = [self._tokenizer.encode(text[:LONGEST_TEXT]).ids for text in texts]
        lengths = np.array([len(each) for each in tokens])
        vectors = np.zeros((len(texts), self.width), dtype=np.float16)
        for length in np.unique(lengths[lengths > 0]):
            alike, size = np.flatnonzero(lengths == length), BATCH_TOKENS // length
            for batch in np.split(alike, range(size, len(alike), size)):
                pooled = self._pooled([tokens[at] for at in batch])
                vectors[batch] = pooled / np.linalg.norm(pooled, axis=1)[:, None].clip(min=1e-9)
        return vectors

    def _pooled(self, tokens: list[list[int]]) -> Any:
        ids = np.array(tokens, dtype=np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        wanted = {each.name for each in self._session.get_inputs()}
        output = self._session.run(None, {name: known[name] for name in wanted & set(known)})[0]
        if output.ndim == 2:  # The graph pools by itself.
            return output
        return output[:, 0] if self._first_token_only else output.mean(axis=1)


@lru_cache(maxsize=1)
def _loaded(address: str, revision: str | None, digest: str) -> _Model:
    require_libraries()
    folder = _download(address, revision) if revision else Path(address)
    place = f"--text-model {address}"
    graph = next((folder / name for name in _GRAPHS if (folder / name).is_file()), None)
    if graph is None or not (folder / _TOKENIZER).is_file():
        raise InputError(f"{place}: needs {_TOKENIZER} and {' or '.join(_GRAPHS)}, on every host")
    if _digest(folder) != digest:
        raise InputError(f"{place}: its files are not those that the run began with")
    try:
        return _Model(folder, graph)
    except Exception as error:  # ONNX Runtime's errors share no narrower class.
        raise InputError(f"{place}: not a sentence encoder that can be run: {error}") from error


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    try:
        with disable_progress_bars():
            return Path(snapshot_download(name, revision=revision, allow_patterns=list(_FILES)))
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"--text-model {name}: not a folder, and not downloaded: {cause}"
        ) from error


def _digest(folder: Path) -> str:
    whole = hashlib.sha256(f"{MOST_TOKENS}".encode())
    for path in filter(Path.is_file, (folder / name for name in _FILES)):
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()
