"""List the sound devices. `watch --device` and `--play` take a number, a name or part of a name."""

import argparse
import dataclasses

from streamndr.audio.devices.finding import list_devices
from streamndr.cli import OK, arguments
from streamndr.report.encoding import to_csv, to_json
from streamndr.report.tables.devices import table
from streamndr.report.text import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_format(parser)


def run(args: argparse.Namespace) -> int:
    devices = list_devices()
    rows = [dataclasses.asdict(device) for device in devices]
    if args.format == "json":
        print(to_json(rows))
    elif not devices:
        say("PortAudio found no sound devices.")
    elif args.format == "csv":
        print(to_csv(rows), end="")
    else:
        print(table(devices))
    return OK
