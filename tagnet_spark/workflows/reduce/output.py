"""What `reduce` leaves on disk. Each reduction has a new folder, so a failure harms no other."""

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tagnet_spark.core.location import Location
from tagnet_spark.eca.model import EcaModel
from tagnet_spark.eca.storage import MODEL_FILE, REDUCTIONS, to_bytes
from tagnet_spark.store.publishing import Draft, write_record

FORMAT_VERSION = 1


class Reduction:
    def __init__(self, folder: Location) -> None:
        self.folder = folder
        self.reduced = folder / "reduced"
        self.model = folder / MODEL_FILE
        self.attributes = folder / "attributes.parquet"
        self.outputs = folder / "outputs.parquet"
        self.malformed = folder / "malformed"
        self.manifest = folder / "manifest.json"

    def write_model(self, model: EcaModel) -> None:
        self.model.write_bytes(to_bytes(model))
        _write_table(model.attribute_table(), self.attributes)
        _write_table(model.output_table(), self.outputs)

    def publish(self, draft: Draft, manifest: dict[str, Any]) -> None:
        write_record(self.manifest, {"format_version": FORMAT_VERSION, **manifest})
        draft.publish(self.folder.parent / "latest.json", {"reduction": self.folder.name})


def reductions(out: Location) -> Location:
    return out / REDUCTIONS


def _write_table(table: pa.Table, place: Location) -> None:
    with place.create() as file:
        pq.write_table(table, file)
