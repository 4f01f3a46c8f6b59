"""Take every timing of docs/performance.md, in about six minutes, and print the tables.

    python bench/all.py [--update] [--only kernel,batch] [SPEECH_FILE...]

`--update` also writes the figures into the page. Its tables and rows are matched by their first cells, so the page
decides which of them it shows.
"""

from common import ROOT  # isort: skip

import argparse
import subprocess
import sys
import time
from itertools import groupby

PAGE = ROOT / "docs" / "performance.md"
ON_SPEECH = "kernel", "measures", "many", "interfaces", "batch", "endurance", "export"
OTHERS = {"latency": ["15"], "live": ["6"], "report": []}


def keyed(text):
    """Yield each line, with the first cells of its table and of itself. Outside a table those are None."""
    for is_table, group in groupby(text.splitlines(), lambda line: line.startswith("|")):
        lines = list(group)
        for line in lines:
            yield (lines[0].split("|")[1], line.split("|")[1]) if is_table else None, line


def update(printed):
    """Write rows into the page, and return those of its rows that have no new figures."""
    fresh, lines = {key: line for key, line in keyed(printed) if key}, list(keyed(PAGE.read_text(encoding="utf-8")))
    PAGE.write_text("".join(f"{fresh.get(key, line)}\n" for key, line in lines), encoding="utf-8")
    return [line for key, line in lines if key and key not in fresh]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("speech", nargs="*", help="default: the bundled")
    parser.add_argument("--update", action="store_true")
    parser.add_argument("--only", type=lambda names: names.split(","), default=[*ON_SPEECH, *OTHERS])
    args, printed, failed, stale = parser.parse_args(), "", [], []
    for name in args.only:
        start, command = time.perf_counter(), [sys.executable, ROOT / "bench" / f"{name}.py"]
        command += OTHERS.get(name, args.speech)
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        print(f"\n## {name}.py, {time.perf_counter() - start:.0f} s\n{done.stdout}", flush=True)
        printed += done.stdout
        failed += [name] * bool(done.returncode)
        stale = update(printed) if args.update else []
    if stale:
        print("These rows of the page were not measured:", *stale, sep="\n", file=sys.stderr)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
