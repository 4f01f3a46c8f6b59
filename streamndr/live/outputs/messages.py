"""Events and captions, for a person to read on standard error."""

from collections.abc import Callable

from streamndr.live.outputs.output import Ending
from streamndr.live.updates import Update
from streamndr.report.text import say

Narrator = Callable[[Update], str | None]
"""Sees every update, and may return a new caption."""


class Messages:
    """Says each one as it happens."""

    def __init__(self, narrate: Narrator) -> None:
        self._narrate = narrate

    def follow(self, update: Update) -> None:
        if caption := self._narrate(update):
            say(caption)
        for event in update.events:
            say(event.describe(update.started))

    def close(self, ending: Ending) -> None:
        pass
