"""A model as a folder of plain arrays that can be memory-mapped. Nothing is pickled."""

from collections.abc import Iterable
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.methods.ranker.kernels.flat import Arrays, flatten, unflatten
from tagnet_spark.methods.ranker.kernels.signals import Signal
from tagnet_spark.methods.ranker.model import NETWORKS, TAGS, Networks, RankerModel
from tagnet_spark.store.checksums import Checksum, DamageError, checksum

HEADER = "model.json"
FORMAT_VERSION = 3
_KIND = {"format_version": FORMAT_VERSION, "signals": [signal.name.lower() for signal in Signal]}


def save_model(
    model: RankerModel, folder: Location, share: slice = slice(None)
) -> dict[str, Checksum]:
    """Tasks may each write a share of the files. Returns the checksums of those written.

    The first share has the header and `model.tags`, so only its task need have learnt those.
    """
    arrays, written = dict(flatten(model)), {}
    first = [path for path in arrays if path.startswith(TAGS)]
    paths = sorted(arrays.keys() - first, key=lambda path: (arrays[path].nbytes, path))[share]
    if not share.start:
        paths += first
        (folder / HEADER).write_json(_KIND | {"arrays": list(arrays)})
        written[HEADER] = checksum(folder / HEADER)
    return written | {f"{at}.npy": save_array(arrays[at], folder / f"{at}.npy") for at in paths}


def save_array(array: NDArray[Any], file: Location) -> Checksum:
    with file.create() as stream:
        np.save(stream, array, allow_pickle=False)
    return checksum(file)


def load_model(folder: Location) -> RankerModel:
    """The kernels trust every offset, so verify the folder's checksums first."""
    header = read_header(folder)
    if not is_current(header):
        raise InputError(
            f"{folder}: made by another version of tagnet, in model format "
            f"{header['format_version']}; run it again"
        )
    return unflatten(RankerModel, load_arrays(folder, header["arrays"]))


def load_networks(folder: Location) -> Networks:
    """There are none to use if the folder has no model, or one that reads other signals."""
    if not (folder / HEADER).exists() or not is_current(header := read_header(folder)):
        return ()
    paths = (path for path in header["arrays"] if path.startswith(NETWORKS))
    return unflatten(Networks, load_arrays(folder, paths), NETWORKS)


def read_header(folder: Location) -> dict[str, Any]:
    try:
        header = (folder / HEADER).read_json()
        return {key: header[key] for key in (*_KIND, "arrays")}
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise DamageError.of(folder / HEADER, "not a model's header") from error


def is_current(header: dict[str, Any]) -> bool:
    return all(header[key] == value for key, value in _KIND.items())


def load_arrays(folder: Location, paths: Iterable[str]) -> Arrays:
    return {path: load_array(folder / f"{path}.npy") for path in paths}


def load_array(file: Location) -> NDArray[Any]:
    try:
        if not file.is_local:
            return np.asarray(np.load(BytesIO(file.read_bytes())))
        # Copy-on-write, because for read-only arrays numba would compile the kernel a second time.
        return np.asarray(np.load(file.path, mmap_mode="c"))
    except (FileNotFoundError, EOFError, ValueError, SyntaxError) as error:
        raise DamageError.of(file, "not an array") from error
