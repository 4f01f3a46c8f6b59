import pytest

from tests import signals


@pytest.fixture
def write(tmp_path):
    return lambda name, samples, rate=16_000: signals.write(tmp_path / name, samples, rate)
