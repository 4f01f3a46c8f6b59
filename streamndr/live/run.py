"""A session run to its end, with each of its outputs following it."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path

from streamndr.audio.blocks import Block
from streamndr.live.outputs.clips import ClipWriter
from streamndr.live.outputs.log import Destination, Log
from streamndr.live.outputs.messages import Messages, Narrator
from streamndr.live.outputs.output import Ending, Output, Stopping
from streamndr.live.outputs.recorder import Recorder
from streamndr.live.outputs.stdout import BackgroundStdout
from streamndr.live.session import Session
from streamndr.live.updates import Update
from streamndr.report.growing_file import GrowingFile


@dataclass(frozen=True)
class Outputs:
    """What the user asked for."""

    form: str
    """What standard output gets: "meter", "json", "csv" or "table"."""
    every: float
    log: GrowingFile | None = None
    record: GrowingFile | None = None
    clips: Path | None = None
    metrics: tuple[str, int] | None = None
    """A host and a port."""


def run(session: Session, wanted: Outputs, title: str, narrate: Narrator, stopping: Stopping) -> None:
    """Whatever ends the run, every output is closed, so the files are whole and the terminal is as it was."""
    with ExitStack() as stack:
        stdout = stack.enter_context(closing(BackgroundStdout(lambda: stopping.is_asked)))
        outputs: list[Output] = []
        error = None
        try:
            outputs += _opened(session, wanted, title, narrate, stdout, stopping, stack)
            # What an enhancer prints must not end up among the readings.
            with redirect_stdout(sys.stderr):
                _follow(session, outputs)
        except BaseException as failure:
            error = str(failure) or "Interrupted."
            if session.setup.is_live:
                stopping.ask()
            raise
        finally:
            ending = Ending(error, session.failures(), session.summary(), session.seconds)
            for output in reversed(outputs):
                stack.callback(output.close, ending)


def _follow(session: Session, outputs: list[Output]) -> None:
    update = None
    try:
        for update in session.updates():
            _deliver(update, outputs)
    except BaseException:
        # The session had no chance to end the alarms that are on.
        if update and (events := session.end_alarms()):
            with suppress(OSError):
                _deliver(_without_audio(update)._replace(events=tuple(events), sounding=()), outputs)
        raise


def _without_audio(update: Update) -> Update:
    none = update.readings[:0]
    channels, channel_readings = dict.fromkeys(update.channels, Block()), dict.fromkeys(update.channels, none)
    return update._replace(block=Block(), channels=channels, readings=none, channel_readings=channel_readings)


def _deliver(update: Update, outputs: list[Output]) -> None:
    """An output that fails keeps the update from none of the others."""
    failure = None
    for output in outputs:
        try:
            output.follow(update)
        except OSError as error:
            failure = failure or error
    if failure:
        raise failure


def _opened(
    session: Session,
    wanted: Outputs,
    title: str,
    narrate: Narrator,
    stdout: BackgroundStdout,
    stopping: Stopping,
    stack: ExitStack,
) -> Iterator[Output]:
    """Yield the outputs in the order that they follow and close in: files first, and clips before their log."""
    setup = session.setup
    if wanted.metrics:
        from streamndr.live.outputs.metrics import Metrics

        yield Metrics(wanted.metrics, setup)
    if wanted.record:
        yield Recorder(wanted.record, setup)
    clips = ClipWriter(wanted.clips, setup) if wanted.clips else None
    if clips:
        yield clips
    destinations = [Destination.file(stack.enter_context(closing(wanted.log)))] if wanted.log else []
    if wanted.form != "meter":
        destinations.append(Destination(wanted.form, stdout.write))
    if destinations:
        folder = wanted.log.path.parent if wanted.log else Path()
        yield Log(setup, wanted.every, destinations, clips, folder, is_paced=wanted.form == "meter")
    if wanted.form == "meter":
        from streamndr.live.meter.display import MeterDisplay

        yield MeterDisplay(session, title, narrate, stdout, stopping)
    else:
        yield Messages(narrate)
