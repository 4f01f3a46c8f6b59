"""Output files that are never an input, and that replace an earlier result only once they are complete."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

FilePath = str | os.PathLike[str]


def check_outputs(outputs: Iterable[FilePath | None], inputs: Iterable[FilePath | None] = ()) -> None:
    """Before any work, refuse an output that is an input or another output, or that cannot be written."""
    paths = [Path(output) for output in outputs if output is not None]
    if not paths:
        return
    taken = {_identity(Path(path)): "one of the inputs" for path in inputs if path is not None}
    for path in paths:
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder. Name a file to write.")
        if _is_stream(path):
            continue
        if (identity := _identity(path)) in taken:
            raise ValueError(f"{path} is {taken[identity]}. Choose another name to write to.")
        taken[identity] = "named for two outputs"
        folder = path.resolve().parent
        if not folder.is_dir():
            raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}.")
        if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise PermissionError(f"Cannot write {path}: permission denied. Choose another place.")


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only if the block succeeds."""
    target = Path(path)
    if _is_stream(target):
        with naming_failures(path):
            yield target
        return
    target = target.resolve()
    draft = target.with_name(f".streamndr-{os.urandom(6).hex()}{target.suffix}")
    try:
        with naming_failures(path):
            yield draft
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
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error


def _is_stream(path: Path) -> bool:
    """A device or a pipe, such as /dev/stdout, is written in place and never replaced."""
    return path.exists() and not path.is_file()


def _identity(path: Path) -> object:
    """What two names of one file have in common, through links of either kind."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
