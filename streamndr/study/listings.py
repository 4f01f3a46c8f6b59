"""The audio files of a folder or of a Kaldi wav.scp, by name."""

import os
import re
import unicodedata
from collections.abc import Collection
from pathlib import Path

from streamndr.study.table_files import read_text

Name = tuple[str, ...]
"""The folders below the root, then the file's name less its suffix. In a wav.scp, the utterance's id."""
Listing = dict[Name, list[str]]
"""Files can share a name, as a.wav and a.mp3 do."""

# Corpora keep transcripts and labels beside their audio. Formats that cannot be read are listed too,
# so that they are reported instead of passed over.
AUDIO_NAME = re.compile(
    r"(.+)\.(aac|aif[cf]?|amr|au|caf|flac|m4a|mka|mp[234]|nist|og[ag]|opus|pcm|raw|rf64|snd|sph|voc|w64|wave?"
    r"|webm|wma|wv[12]?)",
    re.IGNORECASE | re.DOTALL,
)
_KALDI_PIPE_OR_ARCHIVE = re.compile(r".*(\||:\d+(\[.*\])?)")


def is_scp(path: Path) -> bool:
    return path.suffix.lower() == ".scp" and not path.is_dir()


def list_audio(source: Path, other_roots: Collection[Path] = ()) -> Listing:
    """List a wav.scp or a folder. Any of the resolved `other_roots` inside the folder is no part of it."""
    if is_scp(source):
        return _read_scp(source)
    if not source.exists():
        raise FileNotFoundError(f"There is no folder {source}.")
    if not source.is_dir():
        raise NotADirectoryError(f"{source} is not a folder. For one pair of files, use `streamndr score`.")
    found: Listing = {}

    def visit(folder: Path, below: Name, closed: set[Path]) -> None:
        with os.scandir(folder) as listing:
            entries = sorted((entry for entry in listing if not entry.name.startswith(".")), key=lambda e: e.name)
        for entry in entries:
            name = _composed(entry.name)
            if entry.is_dir():
                if (place := Path(entry).resolve()) not in closed:
                    visit(Path(entry), (*below, name), closed | {place})
            elif audio := AUDIO_NAME.fullmatch(name):
                found.setdefault((*below, audio[1]), []).append(entry.path)

    visit(source, (), {source.resolve(), *other_roots})
    return found


def _read_scp(path: Path) -> Listing:
    found: Listing = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not (fields := line.strip().split(maxsplit=1)):
            continue
        if len(fields) < 2:
            raise ValueError(f"{path}, line {number}: {fields[0]} needs a path after it.")
        name, file = (_composed(fields[0]),), fields[1]
        if _KALDI_PIPE_OR_ARCHIVE.fullmatch(file):
            raise ValueError(
                f"{path}, line {number}: {fields[0]} is a command or an archive, and only paths are read. "
                "Write the audio to files first."
            )
        if name in found:
            raise ValueError(f"{path}, line {number}: {fields[0]} is listed twice.")
        found[name] = [file]
    return found


def _composed(name: str) -> str:
    """macOS spells accents in file names another way."""
    return unicodedata.normalize("NFC", name)
