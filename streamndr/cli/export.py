"""Build the monitor as a C library that needs no Python, with its header and an example.

streamndr export lib --rate 16000,48000
streamndr export lib -m ndr,stoi_live --max-delay 0.5 --cpu native

The options are built in. Exporting needs GCC or Clang, and the variable CC can name one.
"""

import argparse
from pathlib import Path

from streamndr.catalogue import DEFAULT_MEASURES
from streamndr.cli import OK, arguments, version
from streamndr.export.processors import NATIVE, PORTABLE, PROCESSORS
from streamndr.report.text import for_terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to write the library")
    parser.add_argument(
        "--rate", action="extend", type=arguments.counts, metavar="HZ,HZ", help="sample rates (default: 48000)"
    )
    parser.add_argument(
        "--cpu",
        choices=[*PROCESSORS, NATIVE],
        metavar="NAME",
        help=f"the least processor that must run it: {', '.join(PROCESSORS)}, or {NATIVE} for this machine's "
        f"(default: {' or '.join(PORTABLE.values())})",
    )
    arguments.add_monitor_options(parser, streaming=True, usual=DEFAULT_MEASURES)


def run(args: argparse.Namespace) -> int:
    from streamndr.export.library import export_library

    done = export_library(args.folder, args.rate or [48_000], args.cpu, arguments.monitor_options(args), version())
    library, *others = done.files
    print(f"Wrote {for_terminal(library)}, of {library.stat().st_size / 1e3:.0f} kB.")
    print(f"Beside it are {', '.join(file.name for file in others)}.")
    print(f"It is built for {done.processor.name}: {done.processor.needs}.")
    print(f"A state takes {', '.join(f'{size / 1e6:.2f} MB at {rate} Hz' for rate, size in done.state_bytes.items())}.")
    return OK
