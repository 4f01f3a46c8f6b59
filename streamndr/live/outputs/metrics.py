"""`--metrics`: the state of a run, for Prometheus to scrape."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterator

import numpy as np
from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from streamndr import catalogue
from streamndr.dsp.frame import HOP_SECONDS
from streamndr.live.outputs.levels import LevelDifference
from streamndr.live.outputs.output import Ending
from streamndr.live.updates import RunSetup, Update
from streamndr.readings import in_speech, judged

_FLAGS = {
    "locked": "The delay was given or has been found.",
    "ready": "The windows are full.",
    "active": "Someone is speaking.",
}


class Metrics:
    """Serves the newest reading, and totals from which Prometheus can tell what happened between two scrapes."""

    def __init__(self, address: tuple[str, int], setup: RunSetup) -> None:
        self._setup, self._names = setup, setup.settings.names
        self._level = LevelDifference(setup.rates, setup.settings.gain_db)
        self._lock = threading.Lock()
        self._update: Update | None = None
        self._newest = np.empty(0, setup.dtype)
        self._heard_at = math.nan
        self._totals: Counter[str] = Counter()
        self._alarms = Counter(dict.fromkeys(map(str, setup.limits), 0))
        registry = CollectorRegistry()
        registry.register(self)
        host, port = address
        try:
            self._server, _ = start_http_server(port, host, registry)
        except OSError as error:
            raise OSError(f"Cannot serve metrics at port {port} of {host}: {error.strerror}.") from None

    def follow(self, update: Update) -> None:
        with self._lock:
            self._update = update
            self._level.add(update.channels)
            for event in update.events:
                if event.kind == "alarm" and event.alarm:
                    self._alarms[str(event.alarm.limit)] += 1
                self._totals["stalls"] += event.kind == "stall"
            if len(update.readings):
                self._newest, self._heard_at = update.readings[-1:], time.time()
                self._totals["speech"] += int(np.count_nonzero(update.readings["active"]))
                self._totals["judged"] += int(np.count_nonzero(in_speech(update.readings)))

    def close(self, ending: Ending) -> None:
        self._server.shutdown()
        self._server.server_close()

    def collect(self) -> list[Metric]:
        """Called by the server's threads."""
        with self._lock:
            return [*self._reading(), *self._counters(), *self._limits()]

    def _reading(self) -> Iterator[Metric]:
        if not self._update or not len(self._newest):
            return
        reading = self._newest[0]
        for name in self._names:
            # A value from a pause or a warm-up would set off rules that the run's own alarms rightly ignore.
            value = reading[name] if judged(self._newest, name)[0] else math.nan
            yield _gauge(name, f"{catalogue.describe(name).label} now, or NaN while it is not judged.", value)
        for name, meaning in _FLAGS.items():
            yield _gauge(name, meaning, reading[name])
        yield _gauge("time_seconds", "The newest reading's place in the audio.", reading["time"])
        yield _gauge("reading_timestamp_seconds", "When the newest reading came.", self._heard_at)
        yield _gauge("delay_seconds", "How far processed lags clean.", reading["delay"])
        yield _gauge("level_db", "Processed over clean.", self._level.at(self._newest)[0])
        yield _gauge("gain_db", "The gain that was given or found.", self._update.gain_db)

    def _counters(self) -> Iterator[Metric]:
        update, totals = self._update, self._totals
        for name, meaning, value in [
            ("speech_seconds", "Speech that came.", totals["speech"] * HOP_SECONDS),
            ("judged_seconds", "Speech that was judged.", totals["judged"] * HOP_SECONDS),
            ("lost_audio_seconds", "Audio that a device lost.", update.lost_seconds if update else 0),
            ("dropouts", "How often a device lost audio.", update.dropouts if update else 0),
            ("stalls", "How often the audio stalled.", totals["stalls"]),
        ]:
            yield CounterMetricFamily(f"streamndr_{name}", meaning, value)

    def _limits(self) -> Iterator[Metric]:
        raised = CounterMetricFamily("streamndr_alarms", "Alarms that were raised.", labels=["limit"])
        sounding = GaugeMetricFamily("streamndr_alarm_sounding", "The limit's alarm is on.", labels=["limit"])
        broken = {str(alarm.limit) for alarm in self._update.sounding} if self._update else set()
        for limit, count in self._alarms.items():
            raised.add_metric([limit], count)
            sounding.add_metric([limit], limit in broken)
        yield from (raised, sounding)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"streamndr_{name}", meaning, float(value))
