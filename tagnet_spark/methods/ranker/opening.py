"""Opening a published run's model, in any format, and never reading a damaged one."""

import os
from contextlib import suppress

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.methods.ranker.migration import migrate
from tagnet_spark.methods.ranker.model import RankerModel
from tagnet_spark.methods.ranker.storage import load_model, read_header, save_model
from tagnet_spark.store.checksums import (
    DamageError,
    load_checksums,
    record_of,
    save_checksums,
    verify_files,
)

MIGRATED = "migrated"


class OpenModel:
    """Local files are mapped, so a later write to one of them would change the model."""

    def __init__(self, folder: Location) -> None:
        self._folder, self._stamps = folder, dict[str, tuple[int, int, int]]()
        self._verify()
        if read_header(folder)["format_version"] == 1:
            self._folder = folder / MIGRATED
            self.model = self._migrated(folder)
        elif load_checksums(folder) is None:
            raise DamageError.of(record_of(folder), "no such file")
        else:
            self.model = load_model(folder)

    def check(self) -> None:
        """Raises if a mapped file has been overwritten. One that is removed or replaced is harmless."""
        for path, (inode, *written) in self._stamps.items():
            with suppress(FileNotFoundError):
                if (now := _stamp(path))[0] == inode and list(now[1:]) != written:
                    return self._verify()

    def _verify(self) -> None:
        names = load_checksums(self._folder) or {} if self._folder.is_local else {}
        paths = [(self._folder / name).path for name in names]
        stamps = {path: _stamp(path) for path in paths if os.path.exists(path)}
        verify_files(self._folder)
        self._stamps = stamps

    def _migrated(self, original: Location) -> RankerModel:
        """Kept inside the run if that is writable, so that it is deleted with the run."""
        with suppress(InputError):
            if load_checksums(self._folder):
                self._verify()
                return load_model(self._folder)
        model = migrate(original)
        with suppress(OSError):
            save_checksums(self._folder, save_model(model, self._folder))
        return model


def _stamp(path: str) -> tuple[int, int, int]:
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns
