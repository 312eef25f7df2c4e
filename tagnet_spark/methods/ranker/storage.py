"""The ranker's index and networks, stored as plain arrays that can be memory-mapped."""

from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.corpus.names import Names
from tagnet_spark.methods.ranker.kernels.flat import flatten, unflatten
from tagnet_spark.methods.ranker.kernels.ranking import Ranker
from tagnet_spark.methods.ranker.kernels.signals import Signal

FORMAT_VERSION = 1
_HEADER = {"format_version": FORMAT_VERSION, "signals": [signal.name.lower() for signal in Signal]}
_ROOT = "ranker"


class RankerModel(NamedTuple):
    ranker: Ranker
    names: Names


def save_model(model: RankerModel, folder: Location) -> None:
    arrays = dict(flatten(model.ranker, _ROOT))
    for path, array in arrays.items():
        with (folder / f"{path}.npy").create() as file:
            np.save(file, array, allow_pickle=False)
    for column, ids in model.names._asdict().items():
        batch = pa.record_batch({column: ids})
        with (
            (folder / f"{column}.arrow").create() as file,
            pa.ipc.new_file(file, batch.schema) as writer,
        ):
            writer.write_batch(batch)
    (folder / "model.json").write_json(_HEADER | {"arrays": list(arrays)})


def load_model(folder: Location) -> RankerModel:
    try:
        header = (folder / "model.json").read_json()
        if any(header[key] != value for key, value in _HEADER.items()):
            raise InputError(f"{folder}: made by another version of tagnet; run it again")
        arrays = {path: _array(folder / f"{path}.npy") for path in header["arrays"]}
        names = Names(*(_ids(folder / f"{column}.arrow") for column in Names._fields))
        return RankerModel(unflatten(Ranker, arrays, _ROOT), names)
    except (FileNotFoundError, EOFError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder}: the model is missing or damaged: {error}") from error


def _array(file: Location) -> NDArray[Any]:
    if not file.is_local:
        return np.asarray(np.load(BytesIO(file.read_bytes())))
    # Copy-on-write, because for read-only arrays numba would compile the kernel a second time.
    return np.asarray(np.load(file.path, mmap_mode="c"))


def _ids(file: Location) -> pa.Array:
    with pa.memory_map(file.path) if file.is_local else file.open() as source:
        return pa.ipc.open_file(source).get_batch(0).column(0)
