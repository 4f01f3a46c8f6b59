"""Builds the library and what goes with it, and only then puts them in their folder."""

import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from streamndr.export import sources
from streamndr.export.parts import compile_parts
from streamndr.export.processors import Processor, choose
from streamndr.export.toolchain import Toolchain
from streamndr.options import Options, resolve, resolve_rates
from streamndr.saving import check_outputs, replacing

_HERE = Path(__file__).parent
_HEADER, _PKG_CONFIG, _EXAMPLE = "streamndr.h", "streamndr.pc", "streamndr_example.c"


class Exported(NamedTuple):
    files: list[Path]
    """The library comes first."""
    processor: Processor
    state_bytes: dict[int, int]
    """For each rate."""


def export_library(folder: Path, rates: list[int], cpu: str | None, options: Options, version: str) -> Exported:
    settings = resolve(options, streaming=True)
    rates = list(dict.fromkeys(resolve_rates(rate)[0] for rate in rates))
    toolchain = Toolchain()
    processor = choose(cpu, toolchain.architecture)
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file. Name a folder to write to.")
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / name for name in (*toolchain.products, _HEADER, _PKG_CONFIG, _EXAMPLE)]
    check_outputs(files)

    # The model has been read, and its file may be a pipe that cannot be read again.
    parts = compile_parts(rates, options | {"model": settings.model}, toolchain.triple, processor)
    texts = {
        _HEADER: sources.header(parts, settings, processor, version),
        _PKG_CONFIG: sources.pkg_config(version),
        "tables.h": sources.tables(parts, processor),
    } | {name: (_HERE / name).read_text(encoding="utf-8") for name in (_EXAMPLE, "glue.c")}
    objects = {f"{name}.o": code for name, code in parts.objects.items()}
    with tempfile.TemporaryDirectory() as work:
        for name, content in ({name: text.encode() for name, text in texts.items()} | objects).items():
            Path(work, name).write_bytes(content)
        toolchain.link(Path(work), ["glue.c", *objects])
        for file in files:
            with replacing(file) as draft:  # A program that has the old library loaded keeps it.
                shutil.copy(Path(work, file.name), draft)
    return Exported(files, processor, {rate: state.size for rate, state in parts.states.items()})
