"""Which files to score against which: from folders, wav.scp lists or a manifest."""

import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from streamndr.saving import FilePath
from streamndr.study.listings import AUDIO_NAME, Listing, is_scp, list_audio
from streamndr.study.matching import Matcher, compile_pattern
from streamndr.study.tables import Table, as_table, column_key
from streamndr.study.trial import Trial

PAIR_COLUMNS = ("clean", "processed")
CLASH_PREFIX = "manifest_"
"""It goes before the title of a user's column where a row has a column of its own by that name."""


@dataclass(frozen=True)
class Pair:
    """One row of a corpus. `clean` and `processed` are as the user wrote them, or empty if there is none."""

    system: str
    clean: str
    processed: str
    folder: str
    """What the two are relative to. It is absolute, since a worker may run elsewhere."""
    carried: Mapping[str, str | float] = field(default_factory=dict)
    """Further columns: a manifest's others, a pattern's groups, or the noise that was mixed in."""
    error: str | None = None
    """Why it cannot be scored, where that is known already."""
    trial: Trial | None = None
    """In a tuning run, how the processed signal is made from the files."""

    @property
    def label(self) -> str:
        """What to call it in a message."""
        if self.processed and not self.trial:
            return self.processed
        return f"{self.file or 'a row'} in {self.system or 'the manifest'}"

    @property
    def file(self) -> str:
        """What tells it from the other pairs of its system."""
        noise, snr_db = self.carried.get("noise", ""), self.carried.get("snr_db", "")
        return self.processed or self.clean + ("" if "" in (noise, snr_db) else f" with {noise} at {snr_db} dB")

    def paths(self) -> tuple[Path, ...]:
        """Return the files that it names, clean first."""
        return tuple(_locate(self.folder, name) for name in (self.clean, self.processed) if name)

    def files(self) -> tuple[Path, ...]:
        """Return `paths`, refusing any that a worker could wait on for ever."""
        paths = self.paths()
        for path in paths:
            if stat.S_IFMT(path.stat().st_mode) not in (stat.S_IFREG, stat.S_IFDIR):
                raise ValueError(f"{path} is a pipe or a device. A corpus must be files.")
        return paths


def find_pairs(
    source: Any,
    processed: Sequence[FilePath],
    system: str | None = None,
    match: str | re.Pattern[str] | None = None,
    *,
    may_lack_processed: bool = False,
) -> list[Pair]:
    """Pair a clean folder with processed folders, or read a manifest. The column `system` names the systems."""
    if processed:
        pattern = None if match is None else compile_pattern(match)
        if system and not (pattern and system in pattern.groupindex):
            raise ValueError("--by names a manifest's column or a group of --match. Otherwise each folder is a system.")
        return _from_listings(Path(source), list(map(Path, processed)), pattern, system or "system")
    if match is not None:
        raise ValueError("--match pairs the files of folders. Name a clean folder and a processed one.")
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if path.is_dir() or is_scp(path) or AUDIO_NAME.fullmatch(path.name):
            if not may_lack_processed:
                raise ValueError(f"{path} is speech alone. Name processed folders after it, or give --enhancer.")
            files = _originals(path).values() if path.is_dir() or is_scp(path) else [[str(path)]]
            return [Pair("", file, "", str(Path.cwd())) for names in files for file in names]
    elif isinstance(source, list | tuple) and all(isinstance(row, list | tuple | str | os.PathLike) for row in source):
        source = list(map(_as_row, source))
    return from_manifest(as_table(source, PAIR_COLUMNS[: 1 if may_lack_processed else 2]), system)


def audio_paths(pairs: Iterable[Pair]) -> Iterator[Path]:
    """Yield every file that these pairs read."""
    return (path for pair in pairs for path in pair.paths())


def from_manifest(table: Table, system: str | None = None) -> list[Pair]:
    """Return a pair for each row. With no column of systems, a system is a folder of processed files."""
    manifest = (table.path or Path("processed")).absolute()
    cleans = table.column("clean")
    processeds = table.column("processed") if table.has("processed") else [""] * len(cleans)
    if system or table.has("system"):
        systems = table.labels(system or "system")
    else:
        folders = (PurePosixPath(name.replace("\\", "/")).parent for name in processeds)
        systems = [str(folder) if folder.name else manifest.stem for folder in folders]
    own = {*PAIR_COLUMNS, "system"} if column_key(system or "system") == "system" else set(PAIR_COLUMNS)
    others: dict[str, int] = {}
    for index, title in enumerate(table.header):
        if column_key(title) not in own and (title or any(row.cells[index] for row in table.rows)):
            others[title if title and title not in others else f"{title or 'column'}_{index + 1}"] = index

    pairs, needs_processed = [], table.has("processed")
    for row, name, clean, processed in zip(table.rows, systems, cleans, processeds, strict=True):
        carried = {title: row.cells[index] for title, index in others.items()}
        lacking = "clean" if not clean else "processed" if needs_processed and not processed else None
        error = lacking and f"{table.row_word.capitalize()} {row.number} names no {lacking} file."
        pairs.append(Pair(name, clean, processed, str(manifest.parent), carried, error))
    return pairs


def _as_row(files: Any) -> dict[str, Any]:
    files = files if isinstance(files, list | tuple) else [files]
    if len(files) > len(PAIR_COLUMNS) or not all(isinstance(file, str | os.PathLike) for file in files):
        raise TypeError("Each item must be a (clean, processed) pair of paths. For arrays, use streamndr.score_many.")
    return dict(zip(PAIR_COLUMNS, files, strict=False))


def _locate(folder: str, name: str) -> Path:
    path = Path(folder, name)
    # A manifest that was written on Windows.
    return Path(folder, name.replace("\\", "/")) if "\\" in name and not path.exists() else path


def _originals(clean: Path, other_roots: Sequence[Path] = ()) -> Listing:
    if not (found := list_audio(clean, other_roots)):
        raise ValueError(f"There are no audio files in {clean}.")
    return found


def _from_listings(clean: Path, processed: list[Path], pattern: re.Pattern[str] | None, by: str) -> list[Pair]:
    places = [source.resolve() for source in processed]
    if len(set(places)) < len(places):
        raise ValueError("A processed folder is named twice. Name each once.")
    names = list(map(_system_name, processed))
    systems = names if len(set(names)) == len(names) else list(map(str, processed))

    roots, here = [clean.resolve(), *places], str(Path.cwd())
    matcher = Matcher(_originals(clean, roots), pattern)
    titles = [title for title in (pattern.groupindex if pattern else ()) if title != "system"]
    pairs = []
    for system, source in zip(systems, processed, strict=True):
        for original, output, error, columns in matcher.matches(list_audio(source, roots)):
            within = columns.get(by)
            name = system if not within else within if len(systems) == 1 else f"{system}/{within}"
            pairs.append(Pair(name, original, output, here, {title: columns.get(title, "") for title in titles}, error))
    return pairs


def _system_name(source: Path) -> str:
    path = Path(os.path.abspath(source))  # noqa: PTH100 (links keep their name)
    return path.name if not is_scp(path) else path.parent.name if path.stem == "wav" else path.stem
