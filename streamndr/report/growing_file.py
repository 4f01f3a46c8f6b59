"""A file that is written while a run goes on, and that can be read whenever the run ends."""

import io
from contextlib import suppress
from pathlib import Path

from streamndr.saving import FilePath, is_stream, naming_failures, open_stream


class GrowingFile:
    """Unbuffered, and made at the first write, so that a run that cannot start leaves an old file alone."""

    def __init__(self, path: FilePath, *, overwrite: bool, ending: bytes = b"") -> None:
        """`ending` always follows what was appended, as the bracket that closes a JSON list must."""
        self.path = Path(path)
        self._is_stream = is_stream(path)
        if not self._is_stream and self.path.exists() and not overwrite:
            raise FileExistsError(f"{path} exists. Choose another name, or give --overwrite.")
        self._mode = "w" if overwrite else "x"
        self._ending = ending
        self._file: io.FileIO | None = None
        self.size = 0

    def append(self, data: bytes) -> None:
        """Add all of `data` or, on a full disk, none of it."""
        with naming_failures(self.path):
            if not self._file:
                self._file = open_stream(self.path) if self._is_stream else io.FileIO(self.path, self._mode)
            file = self._file
            try:
                write_all(file, data)
                self._end_at(file, self.size + len(data))
            except OSError:
                if not self._is_stream:
                    with suppress(OSError):
                        file.truncate(self.size)
                        file.seek(self.size)
                        self._end_at(file, self.size)
                raise
        self.size += len(data)

    def append_lines(self, lines: bytes) -> None:
        """Add all of `lines` or, on a full disk, as many whole ones as fit."""
        try:
            self.append(lines)
        except OSError:
            for line in lines.splitlines(keepends=True):
                self.append(line)

    def rewrite_start(self, data: bytes) -> None:
        assert self._file
        if self._is_stream:
            raise ValueError(f"{self.path} is a pipe or a device, which cannot take a recording. Name a file.")
        with naming_failures(self.path):
            self._file.seek(0)
            write_all(self._file, data)
            self._file.seek(self.size)

    def close(self) -> None:
        if self._file and not self._file.closed:
            with self._file, naming_failures(self.path):
                if self._is_stream:  # It gets its ending only once.
                    write_all(self._file, self._ending)

    def _end_at(self, file: io.FileIO, size: int) -> None:
        if self._ending and size and not self._is_stream:
            write_all(file, self._ending)
            file.seek(size)


def write_all(file: io.RawIOBase, data: bytes) -> None:
    """An unbuffered write may take only a part."""
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]
