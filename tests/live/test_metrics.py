"""`--metrics`, scraped from a server of the test's own on the loopback."""

import argparse
import math
import socket
from contextlib import closing
from http.client import HTTPConnection

import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamndr.cli import live
from streamndr.live.alarms import Alarm
from streamndr.live.outputs.metrics import Metrics
from streamndr.live.updates import Event
from streamndr.report.limits import Limit
from tests import commands, signals
from tests.live import steps


def scrape(port):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/metrics")
        families = text_string_to_metric_families(connection.getresponse().read().decode())
    return {sample.name.removeprefix("streamndr_"): sample.value for family in families for sample in family.samples}


def test_a_scrape_has_the_reading_the_alarms_and_the_lost_audio():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    alarm = Alarm(Limit("ndr", 0.7, is_minimum=True), 0.5, 0.2)
    metrics = Metrics(("127.0.0.1", port), steps.setup(limits=(alarm.limit,)))
    try:
        assert scrape(port)["alarms_total"] == 0, "a counter that appears at 1 has no increase"
        news = {"events": [Event("alarm", 0.5, alarm=alarm)], "sounding": (alarm,), "lost_seconds": 0.25}
        metrics.follow(steps.update(steps.readings(0, 125, ndr=0.2), **news))
        wanted = {"ndr": 0.2, "alarms_total": 1, "alarm_sounding": 1, "lost_audio_seconds_total": 0.25}
        assert scrape(port).items() >= (wanted | {"judged_seconds_total": 1}).items()

        metrics.follow(steps.update(steps.readings(125, 125, active=False, noise_db=-30)))
        paused = scrape(port)
        assert math.isnan(paused["ndr"])
        assert paused.items() >= {"noise_db": -30, "alarms_total": 1, "alarm_sounding": 0, "active": 0}.items()
    finally:
        metrics.close(steps.PASSED)


@pytest.mark.parametrize(
    ("given", "address"), [("9100", "127.0.0.1"), (":9100", "127.0.0.1"), ("box:9100", "box"), ("[::1]:9100", "::1")]
)
def test_the_host_is_the_loopback_unless_one_is_given(given, address):
    parser = argparse.ArgumentParser()
    live.add_outputs(parser, every=0)
    assert parser.parse_args(["--metrics", given]).metrics == (address, 9100)


@pytest.mark.parametrize("given", ["0", "65536", "box", "9100:"])
def test_what_is_no_port_is_refused(given):
    assert "is not a port" in commands.refusal("demo", "--metrics", given)


def test_a_port_in_use_is_refused_before_a_file_is_touched(tmp_path):
    with socket.socket() as taken:
        if hasattr(socket, "SO_EXCLUSIVEADDRUSE"):
            taken.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
        taken.bind(("127.0.0.1", 0))
        taken.listen()
        pair, port = [signals.SPEECH_FILE] * 2, taken.getsockname()[1]
        assert f"metrics at port {port}" in commands.refusal("watch", *pair, "--metrics", port, "--log", tmp_path / "a")
    assert not (tmp_path / "a").exists()
