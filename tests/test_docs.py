"""The examples in the README and the docs run, and their links lead somewhere."""

import argparse
import importlib
import re
import shlex
import sys
import types

import numpy as np
import pytest

from streamndr import catalogue
from tests import launching, loopback, processes, signals

ROOT = processes.CHECKOUT
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^(<!-- not run: .+? -->\n)?```python\n((?s:.*?))^```", re.MULTILINE)
COMMAND = re.compile(r"(?:^[$ ]*|\| `?)streamndr ([a-z]+ [^`\n]+)", re.MULTILINE)
BLOCK_OR_TASK = re.compile(r"^```(?:sh|console)\n(?s:.*?)^```|^\| \[.*", re.MULTILINE)


def examples(page):
    """Yield each Python block, compiled with its line numbers on the page, and whether it can be run."""
    text = page.read_text(encoding="utf-8")
    for match in EXAMPLE.finditer(text):
        yield compile("\n" * text.count("\n", 0, match.start(2)) + match[2], page, "exec"), not match[1]


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """A fresh module, in a folder that holds the files which examples may use."""
    clean, enhanced = signals.pair(8)
    signals.write(tmp_path / "clean.wav", clean, subtype="PCM_16")
    signals.write(tmp_path / "enhanced.wav", signals.delayed(2 * enhanced, 320)[:-320], subtype="PCM_16")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "example", types.ModuleType("example"))
    return vars(sys.modules["example"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, reader):
    for code, runnable in examples(page):
        if runnable:
            exec(code, reader)


def test_the_readmes_example_judges_all_of_a_late_output(reader, capsys):
    clean = signals.speech(8)
    late_and_muted_at_the_end = signals.delayed(clean * (np.arange(len(clean)) < 7 * 16_000), 24_000)
    signals.write("clean.wav", clean)
    signals.write("enhanced.wav", late_and_muted_at_the_end)
    [(code, _)] = examples(ROOT / "README.md")
    exec(code, reader)
    scores = reader["monitor"].summary()
    assert (scores.delay, scores.skipped, scores.judged) == pytest.approx((1.5, 0, 1), abs=0.01)
    moments = [float(time) for time in re.findall(r"([\d.]+) s: ", capsys.readouterr().out)]
    assert 7 < min(moments) < 7.8


def test_the_commands_have_the_options_that_the_examples_give():
    text = "\n".join(part for page in PAGES for part in BLOCK_OR_TASK.findall(page.read_text(encoding="utf-8")))
    lines = COMMAND.findall(text)
    assert len(lines) > 20
    for name, *words in map(shlex.split, lines):
        parser = argparse.ArgumentParser(name, allow_abbrev=False)
        importlib.import_module(f"streamndr.cli.{name}").add_arguments(parser)
        parser.parse_intermixed_args(words)


@pytest.mark.skipif(not loopback.is_available(), reason="PulseAudio or PortAudio is not installed")
def test_the_sounddevice_callback_reads_a_real_stream(tmp_path):
    page = (ROOT / "docs" / "embedding.md").read_text(encoding="utf-8")
    section = page.split("## In a sounddevice callback")[1].split("\n## ")[0]
    script = "import numpy as np, streamndr\nfrom streamndr import realtime\n"
    script += "".join(code for _, code in EXAMPLE.findall(section))
    script += "print(f'gain {monitor.gain_db:.0f} dB')"
    clean = signals.speech(12, loopback.RATE)
    played = signals.write(tmp_path / "played.wav", np.column_stack([clean, clean / 4]), loopback.RATE)
    with (
        loopback.running() as server,
        launching.launched(played, script=loopback.PLAYER, variables=server.variables) as player,
    ):
        assert player.stdout.readline()
        output, _ = processes.python("-c", script, **server.variables)
    assert "NDR 1.00, Cshort-time 1.00" in output
    assert "gain 12 dB" in output


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`.*?`", "", page.read_text(encoding="utf-8"))
    for name, anchor in re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_every_measure_is_documented():
    page = (ROOT / "docs" / "measures.md").read_text(encoding="utf-8")
    first_cells = "".join(re.findall(r"^\|[^|]*", page.split("## Level")[0], re.MULTILINE))
    assert [name for name in catalogue.MEASURES if f"`{name}`" not in first_cells] == []
