"""Everything that `streamndr latency` finds out about one rate and block size."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Unpack

from streamndr.audio.enhancer import load_enhancer
from streamndr.dsp.frame import HOP_SECONDS
from streamndr.latency import calls, response
from streamndr.latency.material import Material, lagging_monitor
from streamndr.latency.timing import Timing
from streamndr.monitor import Monitor
from streamndr.options import Options

MAX_SECONDS = 3600


@dataclass(frozen=True)
class Benchmark:
    """What was found at one rate and block size. All times are in seconds."""

    rate: int
    block: int
    timings: list[Timing]
    look_ahead: float
    reactions: dict[str, dict[str, float]]
    enhancer: response.EnhancerDelay | None

    def as_dict(self) -> dict[str, Any]:
        return {
            "rate": self.rate,
            "block": self.block,
            "budget": self.block / self.rate,
            "timings": [timing.as_dict() for timing in self.timings],
            "look_ahead": self.look_ahead,
            "reactions": self.reactions,
            "enhancer": self.enhancer and asdict(self.enhancer),
        }


def plan(
    rates: Sequence[int], blocks: Sequence[int] | None, seconds: float, **options: Unpack[Options]
) -> list[tuple[int, int]]:
    """Return each (rate, block) to run, having refused what would fail later. The default block is a hop."""
    if not 0 < seconds <= MAX_SECONDS:
        raise ValueError(f"A run must last more than 0 and at most {MAX_SECONDS} seconds, not {seconds:g}.")
    for rate in rates:
        Monitor(rate, **options)
        if blocks and max(blocks) > rate:
            raise ValueError(f"A block may last up to a second, which is {rate} samples, not {max(blocks)}.")
    return list(dict.fromkeys((r, block) for r in rates for block in blocks or [round(HOP_SECONDS * r)]))


def run(
    rate: int, block: int, seconds: float, enhancer: str | Callable[..., Any] | None = None, **options: Unpack[Options]
) -> Benchmark:
    """Time each kind of call for `seconds` at the pace of real audio, and for no longer back to back."""
    material = Material(rate)
    # This comes first, so that an enhancer that fails does so at once, and one that compiles has done so.
    delay = response.enhancer_delay(load_enhancer(enhancer, rate), material, block) if enhancer else None

    def fresh_calls() -> Iterator[tuple[str, calls.TimedCall]]:
        yield "Monitor.push", calls.monitor_push(lagging_monitor(rate, **options)[0])
        yield "realtime.push", calls.realtime_push(lagging_monitor(rate, **options)[0], block)
        yield "compiled", calls.compiled_push(lagging_monitor(rate, **options)[0], block)
        if enhancer:
            yield "enhancer", calls.enhancer_call(load_enhancer(enhancer, rate))

    # The timing loop is compiled by its first call.
    for _, call in fresh_calls():
        call(*next(material.blocks(block, 1)))
    timings = [
        Timing.measure(caller, call, material, block, seconds, paced=paced)
        for paced in (False, True)
        for caller, call in fresh_calls()
    ]
    look_ahead = response.look_ahead(material, **options)
    return Benchmark(rate, block, timings, look_ahead, response.reactions(material, **options), delay)
