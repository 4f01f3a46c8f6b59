import pytest

from tests.export import building


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """The folder of an export with every measure, for the portable processor."""
    return building.export(tmp_path_factory.mktemp("library"), "--rate", "16000,48000", "-m", "all")
