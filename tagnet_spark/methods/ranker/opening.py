"""Opening a published run's model, in any format, and never reading a damaged one."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.methods.ranker.migration import migrate
from tagnet_spark.methods.ranker.model import RankerModel
from tagnet_spark.methods.ranker.storage import FORMAT_VERSION, load_model, read_header, save_model
from tagnet_spark.store.checksums import (
    DamageError,
    load_checksums,
    record_of,
    save_checksums,
    verify_files,
)

MIGRATED = "migrated"


class _Stamp(NamedTuple):
    inode: int | None
    size: int
    written: int


class OpenModel:
    """Local files are mapped, so a later write to one of them would change the model."""

    def __init__(self, folder: Location) -> None:
        self._folder, self._stamps = folder, dict[Path, _Stamp]()
        self._verify()
        version = read_header(folder)["format_version"]
        if version != 1 and load_checksums(folder) is None:
            raise DamageError.of(record_of(folder), "no such file")
        if version in range(1, FORMAT_VERSION):
            self._folder = folder / MIGRATED
            self.model = self._migrated(folder)
        else:
            self.model = load_model(folder)

    def check(self) -> None:
        """Raises if a mapped file has been overwritten. Removing or replacing one does no harm."""
        now = ((_stamp(path), stamp) for path, stamp in self._stamps.items())
        if any(new != old and new.inode == old.inode for new, old in now):
            self._verify()

    def _verify(self) -> None:
        files = load_checksums(self._folder) if self._folder.is_local else None
        paths = [Path((self._folder / name).path) for name in files or ()]
        stamps = {path: _stamp(path) for path in paths}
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


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except FileNotFoundError:
        return _Stamp(None, 0, 0)
    return _Stamp(status.st_ino, status.st_size, status.st_mtime_ns)
