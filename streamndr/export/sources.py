"""Writes the text that differs from one export to the next: the header, the glue's tables and the pkg-config file."""

import textwrap
from collections.abc import Iterable
from pathlib import Path
from string import Template

from streamndr import catalogue, scores
from streamndr.export.parts import Parts
from streamndr.export.processors import Processor, required_bits
from streamndr.kernel import codes
from streamndr.model import WINDOW_OPTIONS
from streamndr.options import Settings

CODES = {name: code for name, code in vars(codes).items() if name.isupper()} | {"BAD_RATE": -100, "BAD_CPU": -101}

_MEANINGS = {
    "time": "Where this frame ends in clean, in seconds",
    "delay": "Seconds by which processed lags clean",
    "locked": "1 if the delay was given or has been found",
    "ready": "1 once the windows are full, and the delay is locked or 3 s of speech have come",
    "active": "1 if clean has speech in the window",
    "level_db": "Processed energy over clean energy, in dB",
    "seconds": "How much was scored",
    "speech": "The share of the readings that were active",
    "bad_samples": "How many samples were NaN, infinite or past 1e10",
    "skipped": "Seconds of clean that processed dropped",
    "inserted": "Seconds that processed put in",
    "judged": "The share of clean's speech that this covers",
    "gain_db": "The gain on processed that was given or found, in dB",
}


def header(parts: Parts, settings: Settings, processor: Processor, version: str) -> str:
    template = Template(Path(__file__).with_name("streamndr.h.in").read_text(encoding="utf-8"))
    reading = (("uint8_t" if parts.dtype[name].kind == "b" else "double", name) for name in parts.dtype.names)
    is_noisy = settings.reference == "noisy"
    return template.substitute(
        CODES,
        version=version,
        rates=", ".join(map(str, parts.states)),
        first_rate=next(iter(parts.states)),
        most_last_rows=parts.most_last_rows,
        cpu=processor.name,
        cpu_needs=processor.needs,
        options=("\n *" + 14 * " ").join(textwrap.wrap(_options(settings), 100)),
        reference="Here `clean` is your enhancer's noisy input." if is_noisy else "`clean` is the original speech.",
        each_measure=" ".join(f"X({name})" for name in settings.names),
        reading_fields=_fields(reading),
        score_fields=_fields(("double", name) for name in (*settings.names, *scores.COLUMNS)),
    )


def tables(parts: Parts, processor: Processor) -> str:
    pool: dict[bytes, int] = {}  # Rates have most lines in common, such as those of a network's weights.
    heads = {rate: [pool.setdefault(line, len(pool)) for line in state.head] for rate, state in parts.states.items()}
    states = (f"{{{rate}, {parts.states[rate].size}, {len(head)}, head_{rate}}}" for rate, head in heads.items())
    slots = (f"[{slot}] = {name}" for slot, name in parts.plugins.items())
    text = [
        *(f"#define {name} {value}" for name, value in parts.constants.items()),
        *(f"HIDDEN void *{name}(void *, int64_t);" for name in parts.plugins.values()),
        f"HIDDEN void *(*const streamndr_plugins[PLUGIN_SLOTS])(void *, int64_t) = {_list(slots)};",
        f"static const int64_t measure_slots[] = {_list(parts.slots)};",
        f"static const uint32_t required_bits[] = {_list(required_bits(processor))};",
        f"static const char lines[][LINE] = {_list(map(_string, pool))};",
        *(f"static const uint32_t head_{rate}[] = {_list(head)};" for rate, head in heads.items()),
        f"static const struct first_state first_states[] = {_list(states)};",
    ]
    return "\n".join(text) + "\n"


def pkg_config(version: str) -> str:
    """Its paths follow the file, so the folder can be moved."""
    return (
        "Name: streamndr\nDescription: A real-time monitor of speech intelligibility\n"
        f"Version: {version}\nCflags: -I${{pcfiledir}}\nLibs: -L${{pcfiledir}} -lstreamndr\n"
    )


def _fields(fields: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"    {f'{kind} {name};':<22} /* {_meaning(name)} */" for kind, name in fields)


def _meaning(name: str) -> str:
    if name in _MEANINGS:
        return _MEANINGS[name]
    measure = catalogue.describe(name)
    if measure.unit:
        return f"{measure.label}, in {measure.unit}. {'Higher' if measure.higher_is_better else 'Lower'} is better"
    return f"{measure.label}, from {measure.worst:g} at worst to {measure.best:g} at best"


def _options(settings: Settings) -> str:
    given = {
        "reference": settings.reference,
        "delay": "auto" if settings.delay is None else settings.delay,
        "max_delay": settings.max_delay,
        "gain_db": "auto" if settings.finds_gain else settings.gain_db,
    } | {name: getattr(settings, name) for name in WINDOW_OPTIONS}
    return ", ".join(f"{name}={value}" for name, value in given.items())


def _list(items: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, items)) + "}"


def _string(data: bytes) -> str:
    """A string compiles many times faster than a list of numbers."""
    return '\n"\\x' + data.hex(" ").replace(" ", "\\x") + '"'
