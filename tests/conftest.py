"""Settings and fixtures for the whole suite."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The same examples on every run, and no deadline, since the first example may compile the kernel.
settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout, with recordings and tables that the project cannot distribute."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "audio").is_dir():
        pytest.skip("the reference recordings are not beside the checkout")
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers(config):
    """Only the whole suite is spread over the cores. For a few files, workers would cost more than they save.

    There is one more worker than cores, because the tests of sound devices mostly wait for audio to play.
    """
    cores = yield
    if config.option.file_or_dir:
        return 0
    return cores if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ else cores + 1


def pytest_runtest_setup(item):
    if item.get_closest_marker("posix") and os.name != "posix":
        pytest.skip("needs POSIX")


def pytest_collection_modifyitems(items):
    # Not as skips, which STREAMNDR_NO_SKIPS would take for something missing.
    items[:] = [item for item in items if os.name == "nt" or not item.get_closest_marker("windows")]


def _forbid_skip(report):
    """With STREAMNDR_NO_SKIPS=1 everything that the tests need must be there."""
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("STREAMNDR_NO_SKIPS") == "1":
        report.outcome = "failed"
        report.longrepr = f"STREAMNDR_NO_SKIPS=1 forbids skipping. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skip((yield))
