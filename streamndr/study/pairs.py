"""Which files to score against which: from folders, or from a manifest."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from streamndr.saving import FilePath
from streamndr.study.tables import Table, column_key, read_table

# Corpora keep transcripts and labels beside their audio. Formats that cannot be read are listed too,
# so that they are reported instead of passed over.
_AUDIO_NAME = re.compile(
    r"(.+)\.(aac|aif[cf]?|amr|au|caf|flac|m4a|mka|mp[234]|nist|og[ag]|opus|pcm|raw|rf64|snd|sph|voc|w64|wave?"
    r"|webm|wma|wv[12]?)",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class Pair:
    """One row of a corpus. `clean` and `processed` are as the user wrote them, or empty if there is none."""

    system: str
    clean: str
    processed: str
    folder: str
    """What the two are relative to. It is absolute, since a worker may run elsewhere."""
    carried: Mapping[str, str] = field(default_factory=dict)
    """A manifest's other columns."""
    error: str | None = None
    """Why it cannot be scored, where that is known already."""

    def paths(self) -> tuple[Path, Path]:
        return _locate(self.folder, self.clean), _locate(self.folder, self.processed)


def find_pairs(source: FilePath, processed: Sequence[FilePath], system: str | None = None) -> list[Pair]:
    """Pair a clean folder with processed folders, or read a manifest, whose column `system` names systems."""
    if processed:
        if system:
            raise ValueError("--by names a column of a manifest. With folders, each folder is a system.")
        return _from_folders(Path(source), [Path(folder) for folder in processed])
    if Path(source).is_dir():
        raise ValueError(f"{source} is a folder. Name one or more processed folders after it.")
    return from_manifest(read_manifest(source), system)


def audio_paths(pairs: Iterable[Pair]) -> Iterator[Path]:
    """Yield every file that these pairs read."""
    return (path for pair in pairs for path in pair.paths())


def read_manifest(path: FilePath, *required: str) -> Table:
    """Read a table of pairs, which must have any `required` columns too."""
    return read_table(path, ["clean", "processed", *required])


def from_manifest(table: Table, system: str | None = None) -> list[Pair]:
    """Return a pair for each row. With no column of systems, a system is a folder of processed files."""
    manifest = Path(table.name).absolute()
    cleans, processeds = table.column("clean"), table.column("processed")
    if system or table.has("system"):
        systems = table.labels(system or "system")
    else:
        folders = (PurePosixPath(name.replace("\\", "/")).parent for name in processeds)
        systems = [str(folder) if folder.name else manifest.stem for folder in folders]
    own = {"clean", "processed", "system"} if column_key(system or "system") == "system" else {"clean", "processed"}
    others: dict[str, int] = {}
    for index, title in enumerate(table.header):
        if column_key(title) not in own and (title or any(row.cells[index] for row in table.rows)):
            others[title if title and title not in others else f"{title or 'column'}_{index + 1}"] = index

    pairs = []
    for row, name, clean, processed in zip(table.rows, systems, cleans, processeds, strict=True):
        carried = {title: row.cells[index] for title, index in others.items()}
        error = None if clean and processed else f"Line {row.number} names no {'processed' if clean else 'clean'} file."
        pairs.append(Pair(name, clean, processed, str(manifest.parent), carried, error))
    return pairs


def _locate(folder: str, name: str) -> Path:
    path = Path(folder, name)
    # A manifest that was written on Windows.
    return Path(folder, name.replace("\\", "/")) if "\\" in name and not path.exists() else path


def _from_folders(clean: Path, processed: list[Path]) -> list[Pair]:
    for folder in (clean, *processed):
        if not folder.exists():
            raise FileNotFoundError(f"There is no folder {folder}.")
        if not folder.is_dir():
            raise NotADirectoryError(f"{folder} is not a folder. For one pair of files, use `streamndr score`.")
    places = [folder.resolve() for folder in processed]
    if len(set(places)) < len(places):
        raise ValueError("A processed folder is named twice. Name each once.")
    names = [Path(os.path.abspath(folder)).name for folder in processed]  # noqa: PTH100 (links keep their name)
    systems = names if len(set(names)) == len(names) else list(map(str, processed))

    roots = {clean.resolve(), *places}
    originals = _audio_by_stem(clean, roots)
    if not originals:
        raise ValueError(f"There are no audio files in {clean}.")
    here = str(Path.cwd())
    pairs = []
    for system, folder in zip(systems, processed, strict=True):
        outputs = _audio_by_stem(folder, roots)
        for stem in sorted(originals.keys() | outputs.keys()):
            for original, output, error in _match(originals.get(stem, []), outputs.get(stem, [])):
                pairs.append(Pair(system, original, output, here, error=error))
    return pairs


def _match(originals: list[str], outputs: list[str]) -> Iterator[tuple[str, str, str | None]]:
    """Pair files of one stem. Where a side has several, as a.wav and a.mp3, the suffix must settle it."""
    if len(originals) == len(outputs) == 1:
        yield originals[0], outputs[0], None
        return
    unmatched = list(outputs)
    unsettled = "Several files differ only in their suffix, and none has this one's. Keep one of each."
    for original in originals:
        twin = next((name for name in unmatched if Path(name).suffix == Path(original).suffix), None)
        if twin:
            unmatched.remove(twin)
            yield original, twin, None
        else:
            yield original, "", unsettled if outputs else "No processed file has this name."
    for output in unmatched:
        yield "", output, unsettled if originals else "No clean file has this name."


def _audio_by_stem(root: Path, roots: set[Path]) -> dict[tuple[str, ...], list[str]]:
    """Find audio by its path below `root`, less its suffix. One root inside another is no part of it."""
    found: dict[tuple[str, ...], list[str]] = {}

    def visit(folder: Path, below: tuple[str, ...], closed: set[Path]) -> None:
        with os.scandir(folder) as listing:
            entries = sorted((entry for entry in listing if not entry.name.startswith(".")), key=lambda e: e.name)
        for entry in entries:
            # macOS spells accents in file names another way.
            name = unicodedata.normalize("NFC", entry.name)
            if entry.is_dir():
                if (place := Path(entry).resolve()) not in closed:
                    visit(Path(entry), (*below, name), closed | {place})
            elif audio := _AUDIO_NAME.fullmatch(name):
                found.setdefault((*below, audio[1]), []).append(entry.path)

    visit(root, (), roots)
    return found
