"""A model as a file: a NumPy archive of plain arrays, one of them a JSON header. No pickle."""

import io
import json
import zipfile
import zlib
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.eca.model import EcaModel
from tagnet_spark.eca.settings import EcaSettings

FORMAT, VERSION = "tagnet-eca", 1
# Where `tagnet reduce` keeps its models, within its --out folder.
REDUCTIONS, MODEL_FILE = "reductions", "model.npz"

_ARRAYS = (
    *("reason", "gain", "gain_point", "split_gain", "split_point", "partner", "cluster"),
    *("mean", "deviation", "output_cluster", "variance_share"),
)
_CSR_PARTS = ("data", "indices", "indptr")
_IN_HEADER = ("form", "names", "first_index")


def to_bytes(model: EcaModel) -> bytes:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "settings": model.settings.model_dump(include=set(EcaSettings.model_fields)),
        **{name: getattr(model, name) for name in _IN_HEADER},
    }
    arrays: dict[str, Any] = {name: getattr(model, name) for name in _ARRAYS}
    arrays |= {part: getattr(model.loadings, part) for part in _CSR_PARTS}
    archive = io.BytesIO()
    np.savez_compressed(archive, header=np.bytes_(json.dumps(header).encode()), **arrays)
    return archive.getvalue()


def from_bytes(content: bytes, source: str) -> EcaModel:
    try:
        archive = np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False)
        header = json.loads(archive["header"].item())
        if (found := (header["format"], header["version"])) != (FORMAT, VERSION):
            raise ValueError(f"its format is {found}, and this tagnet reads version {VERSION}")
        arrays: dict[str, Any] = {name: archive[name] for name in _ARRAYS}
        shape = len(arrays["output_cluster"]), len(arrays["reason"])
        loadings = csr_array(tuple(archive[part] for part in _CSR_PARTS), shape)
        loadings.check_format()
        plain = {name: header[name] for name in _IN_HEADER}
        return EcaModel(EcaSettings(**header["settings"]), loadings=loadings, **plain, **arrays)
    except (OSError, KeyError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{source} cannot be read as an ECA model: {error}") from error


def load_model(place: Location) -> EcaModel:
    """From its file, from a reduction's folder, or from the latest reduction in an --out folder."""
    pointer = place / REDUCTIONS / "latest.json"
    if place.is_folder() and pointer.exists():
        try:
            place = pointer.parent / pointer.read_json()["reduction"]
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{pointer}: does not name a reduction") from None
    if place.is_folder():
        place /= MODEL_FILE
    if not place.exists():
        raise InputError(f"{place}: no such file")
    return from_bytes(place.read_bytes(), str(place))
