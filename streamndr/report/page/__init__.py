"""A result as one HTML file that needs no network.

log, score, batch                       what each command's page holds
log_lines, log_reader, clock            reading a run's log
document                                the parts of a page, which page.html lays out
charts, timeline_chart, batch_charts    its figures
moments, listening                      what is worth hearing, and its audio
"""

from importlib.util import find_spec
from pathlib import Path

from streamndr.saving import FilePath


def check_page(path: FilePath | None, *also_needed: str) -> None:
    """Before any work, refuse a page that could not be written at the end of it."""
    if path is None:
        return
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"The page is HTML, so it cannot be called {path}. End its name with .html.")
    for package in ("plotly", "jinja2", "matplotlib", *also_needed):
        if find_spec(package) is None:
            raise ImportError(f'The page needs {package}. In the streamndr folder, run: pip install ".[plot]"')
