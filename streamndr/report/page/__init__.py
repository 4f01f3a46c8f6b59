"""A result as one HTML file that needs no network: of a log, of `score` or of `batch`."""

from importlib.util import find_spec

from streamndr.saving import FilePath


def check_page(path: FilePath | None) -> None:
    """Before any work, refuse a page that could not be drawn at the end of it."""
    if path is not None and not (find_spec("plotly") and find_spec("jinja2")):
        raise ImportError('The page needs plotly and Jinja. In the streamndr folder, run: pip install ".[plot]"')
