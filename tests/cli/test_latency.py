"""`streamndr latency`."""

import json

import pytest

from streamndr.cli import main
from tests import commands

CALLERS = ["Monitor.push", "realtime.push", "compiled"]
QUICK = ["latency", "--seconds", "0.05"]


def test_json_has_every_rate_and_block(capsys):
    assert main([*QUICK, "--rate", "8000,16000", "--block", "64,160", "-m", "ndr,esc", "--format", "json"]) == 0
    results = json.loads(capsys.readouterr().out)
    assert [(r["rate"], r["block"]) for r in results] == [(8000, 64), (8000, 160), (16_000, 64), (16_000, 160)]
    for result in results:
        assert result["budget"] == result["block"] / result["rate"]
        assert list(result["reactions"]) == ["ndr", "esc"]
        assert result["look_ahead"] <= 0.0015
        assert result["enhancer"] is None
        kinds = [(timing["caller"], timing["paced"]) for timing in result["timings"]]
        assert kinds == [(caller, paced) for paced in (False, True) for caller in CALLERS]
        assert all(0 <= t["median"] <= t["p99"] <= t["p99_9"] <= t["worst"] for t in result["timings"])


def test_csv_has_a_row_for_each_timing_with_the_delays_beside_it():
    words = (*QUICK, "--rate", 8000, "-m", "ndr", "--enhancer", "tests.enhancers:unchanged", "--format")
    rows, [result] = commands.run(*words, "csv").csv(), commands.run(*words, "json").json()
    assert [row["caller"] for row in rows] == [*CALLERS, "enhancer"] * 2
    for row in rows:
        assert row.keys() > result["timings"][0].keys()
        assert (row["rate"], row["block"], float(row["look_ahead"])) == ("8000", "64", result["look_ahead"])
        assert float(row["ndr_reaction_worst"]) == result["reactions"]["ndr"]["worst"]
        assert float(row["enhancer_delay"]) == result["enhancer"]["delay"]


def test_the_table_and_the_plot_name_every_kind_of_call(capsys, tmp_path):
    plot = tmp_path / "latency.svg"
    assert main([*QUICK, "--enhancer", "streamndr.audio.wiener:WienerFilter", "--plot", str(plot)]) == 0
    table = capsys.readouterr().out
    assert table.startswith("48000 Hz, blocks of 384 samples (8.00 ms)")
    assert "delays speech by 16.0" in table
    for label in "Monitor.push, back to back", "compiled, paced", "enhancer, paced":
        assert all(words in table for words in label.split(", "))
        assert label in plot.read_text(encoding="utf-8")


def test_what_an_enhancer_prints_stays_out_of_the_json(capsys, tmp_path):
    (tmp_path / "chatty.py").write_text("def process(block):\n    print('hello')\n    return block\n")
    assert main([*QUICK, "--rate", "8000", "--enhancer", f"{tmp_path}/chatty.py:process", "--format=json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["enhancer"] == {"delay": 0, "buffering": 0}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--rate 48000,48", "rate"),
        ("--block 0", "whole number"),
        ("--block 48001", "up to a second"),
        ("--seconds 0", "more than 0"),
        ("--seconds 1e9", "at most 3600"),
        ("-m stoi", "stoi_live"),
        ("--plot latency.txt", ".png"),
        ("--enhancer no_such_module:process", "no_such_module"),
        ("--enhancer math:sqrt", "raised TypeError"),
    ],
)
def test_bad_input_is_refused_before_any_timing(capsys, words, cause):
    assert main(["latency", "--seconds", "3000", *words.split()]) == 2
    output, messages = capsys.readouterr()
    assert output == ""
    assert cause in messages
