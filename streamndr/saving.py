"""Output files that are never an input, and that replace an earlier result only once they are complete."""

import errno
import io
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

FilePath = str | os.PathLike[str]

STANDARD_INPUT = "-"
_MOST_LINKS = 40


def check_outputs(outputs: Iterable[FilePath | None], inputs: Iterable[FilePath | None] = ()) -> None:
    """Before any work, refuse an output that is an input or another output, or that cannot be written."""
    paths = [Path(output) for output in outputs if output is not None and not is_windows_pipe(output)]
    if not paths:
        return
    taken = {_identity(path): "one of the inputs" for path in inputs if path is not None and not is_windows_pipe(path)}
    for path in paths:
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder. Name a file to write.")
        if path.exists() and not path.is_file():
            continue
        if (identity := _identity(path)) in taken:
            raise ValueError(f"{path} is {taken[identity]}. Choose another name to write to.")
        taken[identity] = "named for two outputs"
        if not is_stream(path):
            _check_writable(path)


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path`, or is added to a stream, only if the block succeeds."""
    is_added = is_stream(path)
    target = Path(path) if is_added else Path(path).resolve()
    folder = Path(tempfile.gettempdir()) if is_added else target.parent
    draft = folder / f".streamndr-{os.urandom(6).hex()}{target.suffix}"
    try:
        with naming_failures(path):
            yield draft
            if is_added:
                with draft.open("rb") as written, io.BufferedWriter(open_stream(target)) as stream:
                    shutil.copyfileobj(written, stream)
            else:
                move_into_place(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def move_into_place(draft: Path, target: Path) -> None:
    """Replace `target` in one step, keeping its permissions."""
    if target.exists():
        draft.chmod(stat.S_IMODE(target.stat().st_mode))
    draft.replace(target)


@contextmanager
def naming_failures(path: FilePath) -> Iterator[None]:
    """Name `path` in a failed write. The system's error names no file, or only the draft."""
    try:
        yield
    except OSError as error:
        if error.errno is None or isinstance(error, BrokenPipeError):
            raise
        if is_closed_pipe(error):
            raise BrokenPipeError from error
        reason = error.strerror
        if os.name == "nt" and isinstance(error, PermissionError) and Path(path).is_file():
            reason = "Another program has it open, or it is read-only. Close it there, or choose another name"
        raise OSError(error.errno, reason, os.fspath(path)) from error


def is_closed_pipe(error: BaseException) -> bool:
    """Tell whether a write failed because its reader has gone. Windows calls that an invalid argument."""
    if os.name == "nt" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError)


def is_stream(path: FilePath) -> bool:
    """Tell a pipe, a device or a descriptor such as /dev/stdout. Each is added to, and never replaced."""
    if is_windows_pipe(path) or _descriptor(Path(path)) is not None:
        return True
    return Path(path).exists() and not Path(path).is_file()


def open_stream(path: Path) -> io.FileIO:
    """A descriptor is shared and not opened again, which would empty a file that the shell has sent it to."""
    descriptor = _descriptor(path)
    return io.FileIO(path if descriptor is None else os.dup(descriptor), "w")


def is_windows_pipe(path: FilePath) -> bool:
    """Tell by the name alone, since to ask the system is to connect to the pipe and hang up."""
    return os.name == "nt" and os.fspath(path).replace("\\", "/").lower().startswith("//./pipe/")


def _check_writable(path: Path) -> None:
    folder = path.resolve().parent
    if not folder.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise PermissionError(f"Cannot write {path}: permission denied. Choose another place.")
    if path.exists():  # Only this shows that a program such as Excel has locked it.
        with naming_failures(path):
            os.close(os.open(path, os.O_WRONLY))


def _descriptor(path: Path) -> int | None:
    for _ in range(_MOST_LINKS):
        if match := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", str(path)):
            return int(match[1])
        if is_windows_pipe(path) or not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _identity(path: FilePath) -> object:
    """What two names of one file have in common, through links of either kind or through standard input."""
    try:
        status = os.fstat(0) if path == STANDARD_INPUT else Path(path).stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
