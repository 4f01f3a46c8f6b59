"""A file that is written while a run goes on, and that can be read whenever the run ends."""

import io
from contextlib import suppress
from pathlib import Path

from streamndr.saving import FilePath, naming_failures


class GrowingFile:
    """Unbuffered, and made at the first write, so that a run that cannot start leaves an old file alone."""

    def __init__(self, path: FilePath, *, overwrite: bool) -> None:
        self.path = Path(path)
        if self.path.is_file() and not overwrite:
            raise FileExistsError(f"{path} exists. Choose another name, or give --overwrite.")
        self._mode = "w" if overwrite or self.path.exists() else "x"
        self._file: io.FileIO | None = None
        self._size = 0

    def append(self, data: bytes) -> None:
        """Add all of `data` or, on a full disk, none of it."""
        with naming_failures(self.path):
            self._file = self._file or io.FileIO(self.path, self._mode)
            try:
                write_all(self._file, data)
            except OSError:
                with suppress(OSError):
                    self._file.truncate(self._size)
                    self._file.seek(self._size)
                raise
        self._size += len(data)

    def rewrite_start(self, data: bytes) -> None:
        assert self._file
        with naming_failures(self.path):
            self._file.seek(0)
            write_all(self._file, data)
            self._file.seek(self._size)

    def close(self) -> None:
        if self._file:
            self._file.close()


def write_all(file: io.RawIOBase, data: bytes) -> None:
    """An unbuffered write may take only a part."""
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]
