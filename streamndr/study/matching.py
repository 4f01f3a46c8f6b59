"""Which clean file each processed file was made from, going by their names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from streamndr.study.listings import Listing, Name

Words = tuple[str, ...]

KEY_GROUP = "id"
_WORD = re.compile(r"[^\W_]+")
_ROLES = {"clean", "ref", "reference", "target", "orig", "original"}
"""Words that say what a clean file is for, and which its processed versions therefore lack."""


class Match(NamedTuple):
    """Two files, or one and the reason why it has no partner."""

    clean: str
    processed: str
    error: str | None = None
    columns: dict[str, str] = {}  # noqa: RUF012 (never changed)
    """What the pattern's named groups found."""


def compile_pattern(pattern: str | re.Pattern[str]) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise ValueError(f"--match {pattern} is not a regular expression: {error}.") from None
    return compiled


class Matcher:
    """Pairs by the whole name, or else by a clean name's words standing together in the processed name.

    Whole words keep sp1 from sp10. A `pattern` picks the part of the names to go by.
    """

    def __init__(self, originals: Listing, pattern: re.Pattern[str] | None = None) -> None:
        self._originals, self._pattern = originals, pattern
        self._by_words: dict[Words, dict[Words, list[Name]]] = defaultdict(lambda: defaultdict(list))
        """By the words of the file's name, and then by those of its folders."""
        self._by_key: dict[Words, list[Name]] = defaultdict(list)
        for name, files in originals.items():
            own = _words(name[-1])
            self._by_words[tuple(word for word in own if word not in _ROLES) or own][_words(*name[:-1])].append(name)
            found = self._search(name, files)
            for key in {_key(found)} if found else {own, _words(*name)}:
                self._by_key[key].append(name)

    def matches(self, outputs: Listing) -> Iterator[Match]:
        """Yield a match for every file on either side, in the order of the clean names."""
        partners: dict[Name, list[tuple[Name, dict[str, str]]]] = {name: [] for name in self._originals}
        strays, doubted = [], set()
        for name, files in sorted(outputs.items()):
            found = self._search(name, files)
            columns = {title: text or "" for title, text in found.groupdict().items()} if found else {}
            candidates = [] if self._pattern and not found else self._candidates(name, found)
            # If sp01.wav is there, sp01_old.wav is more likely a leftover than a second version to score.
            is_extra = not found and len(candidates) == 1 and candidates[0] != name and candidates[0] in outputs
            if len(candidates) == 1 and not is_extra:
                partners[candidates[0]].append((name, columns))
            else:
                doubted.update(candidates)
                error = (
                    "--match finds nothing in this name." if self._pattern and not found else self._doubt(candidates)
                )
                strays += [Match("", file, error, columns) for file in files]
        for name, files in sorted(self._originals.items()):
            for partner, columns in partners[name]:
                yield from (match._replace(columns=columns) for match in _by_suffix(files, outputs[partner]))
            if not partners[name]:
                error = f"No processed file has this name{' alone' if name in doubted else ''}."
                yield from (Match(file, "", error) for file in files)
        yield from strays

    def _search(self, name: Name, files: list[str]) -> re.Match[str] | None:
        """Search the path below the folder, without its suffix or else with it."""
        if not self._pattern:
            return None
        path = "/".join(name)
        return self._pattern.search(path) or self._pattern.search(path + Path(files[0]).suffix)

    def _candidates(self, name: Name, found: re.Match[str] | None) -> list[Name]:
        if not found:
            return self._by_name(name)
        keyed = self._by_key.get(key := _key(found)) or self._holding(key, name)
        if KEY_GROUP in found.re.groupindex or len(found.re.groupindex) < max(found.re.groups, 1):
            return keyed
        # Named groups may be meant only as columns, so the usual rule has its say too.
        usual = self._by_name(name)
        return [both for both in keyed if both in usual] or [*keyed, *usual]

    def _by_name(self, name: Name) -> list[Name]:
        if name in self._originals:
            return [name]
        return [found for run in _runs(_words(name[-1])) for found in self._holding(run, name)]

    def _holding(self, words: Words, name: Name) -> list[Name]:
        """Return the clean files that have just these words, in a folder that the processed `name` allows."""
        if not (folders := self._by_words.get(words)):
            return []
        named = [found for run in ((), *_runs(_words(*name))) for found in folders.get(run, ())]
        # Files that were gathered in one folder no longer say which folder they came from.
        return named if named or len(name) > 1 else [found for names in folders.values() for found in names]

    def _doubt(self, candidates: list[Name]) -> str:
        files = [self._originals[name][0] for name in candidates[:3]]
        if not files:
            return "No clean file has this name."
        if len(files) == 1:
            return f"It could belong to {files[0]}, but another file has that very name. Remove one, or give --match."
        return f'It could belong to {" or ".join(files)}. Say which part names the clean file: --match "(?P<id>...)".'


def _key(found: re.Match[str]) -> Words:
    """The part that names the clean file: the group `id`, or the unnamed groups, or the first, or the whole match."""
    named = found.re.groupindex
    unnamed = [number for number in range(1, found.re.groups + 1) if number not in named.values()]
    groups = [named[KEY_GROUP]] if KEY_GROUP in named else unnamed or [min(found.re.groups, 1)]
    return _words(*(found[number] or "" for number in groups))


def _words(*texts: str) -> Words:
    return tuple(_WORD.findall(" ".join(texts).casefold()))


def _runs(words: Words) -> Iterable[Words]:
    return dict.fromkeys(words[start:end] for start in range(len(words)) for end in range(start + 1, len(words) + 1))


def _by_suffix(originals: list[str], outputs: list[str]) -> Iterator[Match]:
    """Where a side has several files of one name, as a.wav and a.mp3, the suffix must settle it."""
    if len(originals) == len(outputs) == 1:
        yield Match(originals[0], outputs[0])
        return
    unmatched = list(outputs)
    unsettled = "Several files differ only in their suffix, and none has this one's. Keep one of each."
    for original in originals:
        if twin := next((name for name in unmatched if Path(name).suffix == Path(original).suffix), None):
            unmatched.remove(twin)
        yield Match(original, twin or "", None if twin else unsettled)
    yield from (Match("", output, unsettled) for output in unmatched)
