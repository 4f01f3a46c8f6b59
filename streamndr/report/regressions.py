"""What `batch --baseline` says on standard error."""

from streamndr.report.text import plural
from streamndr.study.baseline import Findings
from streamndr.study.pairs import Pair

_LISTED = 3


def regressions(findings: Findings) -> list[str]:
    """Return a line for each thing that fails the run."""
    lines = [
        f"{', '.join([change.system, *change.group])}: {change.measure} is {change.drop:.4g} worse than in the "
        f"baseline, which breaks --max-drop {change.measure}={change.allowed:g}. The worst is {change.worst.file}."
        for change in findings.changes
        if change.is_regression
    ]
    return lines + _about(findings.missing, "that the baseline scored got no score in this run")


def not_compared(findings: Findings) -> list[str]:
    return _about(findings.unjudged, "that the baseline did not score went unchecked by --max-drop")


def _about(pairs: list[Pair], what: str) -> list[str]:
    some = ", ".join(pair.label for pair in pairs[:_LISTED]) + (" and more" if len(pairs) > _LISTED else "")
    return [f"{plural(len(pairs), 'pair')} {what}: {some}."] if pairs else []
