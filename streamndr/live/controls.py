"""What can be done to a run while it goes on."""

from collections import deque
from collections.abc import Callable

from streamndr.live.channels import Channels
from streamndr.live.flow import Flow
from streamndr.live.source import Source
from streamndr.live.updates import Event
from streamndr.options import checked_number


class Controls:
    """The controls of a Session. They act between two of its steps, so any thread may use them."""

    def __init__(self, source: Source, flow: Flow, channels: Channels) -> None:
        self.source, self._flow, self._channels = source, flow, channels
        self._controls: deque[Callable[[], None]] = deque()
        self._marks, self._stopped = 0, False
        self.reset_at = 0.0
        """The time from which the summary runs."""

    @property
    def seconds(self) -> float:
        """How much of the clean stream has come."""
        return self._flow.seconds

    def stop(self) -> None:
        """End the iteration after its present step. Safe in a signal handler too."""
        self._stopped = True

    def reset(self) -> None:
        """Begin the summary again, and the search for the delay and the gain. Earlier alarms still count."""
        self._controls.append(self._reset)

    def mark(self) -> None:
        """Add a numbered event, to find this moment by."""
        self._controls.append(self._mark)

    def change_snr(self, by_db: float) -> None:
        """Turn a rig's noise down, or with a negative number up."""
        if not (rig := self.source.rig) or rig.mixer.snr_db is None:
            raise ValueError("Only a rig that adds noise has an SNR to change.")
        by_db = checked_number("by_db", by_db, -200, 200, "dB")
        self._controls.append(lambda: self._flow.events.append(Event("snr", self.seconds, rig.change_snr(by_db))))

    def toggle_bypass(self) -> None:
        """Monitor the mixture in place of the enhancer's output, or go back to that."""
        if not (rig := self.source.rig) or not self.source.has_untreated:
            raise ValueError("Only an enhancer can be bypassed.")

        def toggle() -> None:
            rig.is_bypassed = not rig.is_bypassed
            self._flow.events.append(Event("bypass", self.seconds, rig.is_bypassed))

        self._controls.append(toggle)

    def end_alarms(self) -> list[Event]:
        """End the alarms that are still on, as the last update does. It is for a loop that was left early."""
        return self._channels.end_alarms(self.seconds)

    def _apply_controls(self) -> None:
        while self._controls:
            self._controls.popleft()()

    def _reset(self) -> None:
        self._flow.events += [*self.end_alarms(), Event("reset", self.seconds)]
        self.reset_at = self.seconds
        for channel in self._channels.each.values():
            channel.reset()

    def _mark(self) -> None:
        self._marks += 1
        self._flow.events.append(Event("mark", self.seconds, self._marks))
