"""Time `report` on eight hours of readings with 100 alarms and their clips, and the opening of its page.

python bench/report.py [--json]

With `--json` it times a log of JSON lines too, which is 1.3 GB in a temporary folder.
Opening is timed if Chromium and playwright are installed.
"""

import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars
import soundfile
from common import heading, pair, row

HOP, ALARMS_AN_HOUR, PIECE_SECONDS = 0.008, 12.5, 288
LOGS = ("5 min, CSV", "a.csv", 0.08), ("8 h, CSV", "a.csv", 8), ("8 h, JSON", "a.jsonl", 8)
LIMIT = {"name": "ndr", "bound": 0.7, "is_minimum": True}


def piece(number, random):
    """Return the readings of 288 s: speech and pauses, and 4 s in which NDR falls."""
    time = number * PIECE_SECONDS + HOP * np.arange(round(PIECE_SECONDS / HOP))
    wobble = np.interp(time, time[::100], random.random(len(time) // 100))
    fall = random.uniform(0.35, 0.9) * (np.abs(time % PIECE_SECONDS - 102) < 2)
    day = polars.from_epoch(polars.Series(1000 * (time + 1_750_024_800)).cast(int), "ms")
    return polars.DataFrame(
        {
            "time": time,
            "ndr": 1 - 0.04 * wobble - fall,
            "c_short": 0.9 - 0.1 * wobble - 0.6 * fall,
            "lost": 0.05 * wobble + fall,
            "noise_db": -38 + 6 * wobble,
            "delay": 0.02 + 2e-6 * time,
            "locked": True,
            "ready": time > 1.5,
            "active": time % 24 < 21,
            "time_of_day": day.dt.strftime("%Y-%m-%dT%H:%M:%S%.3f+02:00"),
            "level_db": -wobble - 20 * fall,
            "gain_db": 0.0,
            "events": None,
            "run": None,
        }
    )


def write_night(path, hours):
    random, count, is_csv = np.random.default_rng(0), round(hours * ALARMS_AN_HOUR), path.suffix == ".csv"
    clean, processed = pair(24, 16_000)
    with path.open("wb") as file:
        for number in range(count):
            readings, clip = piece(number, random), f"alarm-{number}.wav"
            start = number % 18 * 16_000
            sides = np.column_stack([clean, processed])[start : start + 6 * 16_000]
            sides[3 * 16_000 :, 1] *= 0.1
            soundfile.write(path.with_name(clip), sides, 16_000)
            began = number * PIECE_SECONDS + 100
            alarm = {"measure": "ndr", "limit": "--min ndr=0.7", "worst": readings["ndr"].min(), "clip": clip}
            events = [
                {"kind": "alarm", "time": began, "text": "Alarm began.", **alarm},
                {"kind": "alarm_end", "time": began + 4, "text": "Alarm ended.", "began": began, **alarm},
            ]
            run = {"limits": [LIMIT], "every": 0} if number == 0 else None
            news = readings.row(0, named=True) | {"events": events, "run": run}
            if is_csv:
                news |= {"events": json.dumps(events), "run": run and json.dumps(run)}
                polars.DataFrame([news]).write_csv(file, include_header=number == 0)
                readings[1:].write_csv(file, include_header=False)
            else:
                file.write(f"{json.dumps(news)}\n".encode())
                file.flush()
                readings[1:].write_ndjson(file)


def report(log):
    """Return the seconds that the command takes, and its peak memory in MB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "streamndr", "report", str(log)]
    quiet = [(os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ, file_actions=quiet), 0)
    assert status == 0
    return time.perf_counter() - start, round(usage.ru_maxrss / 1024)


def opening(page):
    """Return the seconds until the timeline is drawn."""
    if not (chromium := shutil.which("chromium")):
        return "-"
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        start = time.perf_counter()
        tab.goto(page.as_uri())
        tab.wait_for_selector("body[data-drawn]")
        return time.perf_counter() - start


def main():
    heading("Log", "MB", "`report` (s)", "Peak memory (MB)", "Page (MB)", "Opens in (s)")
    with tempfile.TemporaryDirectory() as folder:
        write_night(Path(folder, "warm.csv"), 0.1)
        report(Path(folder, "warm.csv"))  # The first run may compile.
        for label, name, hours in LOGS[: None if "--json" in sys.argv else -1]:
            log = Path(folder, name)
            write_night(log, hours)
            seconds, memory = report(log)
            page = log.with_suffix(".html")
            row(label, round(log.stat().st_size / 1e6), seconds, memory, page.stat().st_size / 1e6, opening(page))
            log.unlink()


if __name__ == "__main__":
    main()
