"""What the pages of `report`, `score` and `batch` hold. test_browser.py opens them."""

import shutil

import numpy as np
import pytest
import soundfile

from tests import commands, pages, signals
from tests.pages import RATE, Page, report, write_log

pages.require_extra()

HOPS = 0.008 * np.arange(1, 2501)
LIMIT = {"name": "ndr", "bound": 0.7, "is_minimum": True}
SUMMARY = {"ndr": 1, "delay": 0.02, "locked": True, "level_db": 0, "seconds": 20, "speech": 1, "bad_samples": 0}


def run_of(last, **ending):
    return {0: {"run": {"limits": [LIMIT], "every": 0}}, last: {"run": {"status": 0, "summary": SUMMARY} | ending}}


@pytest.fixture(scope="module", params=["night.jsonl", "night.csv", "thinned.csv"])
def night(request, tmp_path_factory):
    """The log of a run with two mutes, and its clips."""
    folder = tmp_path_factory.mktemp("night")
    words = "--min", "ndr=0.7", "--log", folder / request.param, "--clips", folder / "clips"
    every = 5 * request.param.startswith("thinned")
    assert commands.run("watch", *pages.muted_pair(folder), *words, "--every", every).status == 1
    return folder / request.param


def test_a_run_shows_its_verdict_its_worst_and_the_clip_of_each_alarm(night):
    page = report(night)
    assert (page.tone, page.headline) == ("bad", "Failed")
    assert np.nanmin(page.line("NDR")[1]) < 0.01
    assert [5 < start < stop < 10 or 15 < start < stop < 19 for start, stop in page.spans()] == [True, True]
    clips = [soundfile.read(path)[0] for path in sorted((night.parent / "clips").iterdir())]
    for (start, _), sides in zip(page.spans(), page.sounds(), strict=True):
        np.testing.assert_allclose(np.column_stack(sides), clips[start > 10], atol=1e-4)
    assert page.html.count("data:image/png") == 2


def test_a_log_that_was_cut_anywhere_opens_and_never_passes(night, tmp_path):
    whole, log = night.read_bytes(), tmp_path / night.name
    alarm = whole.index(b"\n", whole.index(b"clips/alarm"))
    for end, headline in (alarm - 9, "No verdict"), (alarm + 9, "Failed"):
        log.write_bytes(whole[:end])
        page = report(log)
        assert page.headline == headline
        assert "cut short" in page.text
    assert "is missing" in page.text


@pytest.mark.parametrize("name", ["old.jsonl", "old.csv"])
def test_a_log_of_the_first_release_opens_whole(tmp_path, name):
    rows = [(0.032, "null", "false"), (1.0, 0.25, "true"), (2.0, 0.5, "true"), (3.0, 0.75, "true")]
    header, line = "time,ndr,untreated_ndr,delay,locked,ready,active\n", "{},{},1.0,0.02,true,{},true\n"
    if name.endswith("jsonl"):
        header, line = "", '{{"time": {}, "ndr": {}, "untreated_ndr": 1.0, "delay": 0.02, "locked": true, '
        line += '"ready": {}, "active": true}}\n'
    text = header + "".join(line.format(*row) for row in rows)
    (tmp_path / name).write_text(text.replace(",null,", ",,"), encoding="utf-8")
    page = report(tmp_path / name)
    assert (page.tone, page.headline) == ("doubtful", "No verdict")
    assert "one reading every 1 s" in page.text
    np.testing.assert_array_equal(page.line("NDR")[1], [np.nan, 0.25, 0.5, 0.75, 0.75])
    assert "A run of 3.0 s" in page.text
    assert np.nanmin(page.line("NDR (untreated)")[1]) == 1


def test_a_log_that_a_spreadsheet_saved_opens(tmp_path):
    text = "Time;NDR;C short;Delay;Locked;Ready;Active\r\n1;1;0.5;0;TRUE;TRUE;TRUE\r\n;;;;;;\r\n"
    (tmp_path / "a.csv").write_bytes(text.encode("utf-8-sig"))
    assert report(tmp_path / "a.csv").line("Cshort-time")[1][0] == 0.5


def test_what_was_not_judged_never_looks_fine(tmp_path):
    log = tmp_path / "a.jsonl"
    assert report(write_log(log, HOPS, run_of(2499))).tone == "good"
    holed = report(write_log(log, HOPS + 30 * (HOPS > 10), run_of(2499)))
    assert (holed.tone, holed.headline) == ("doubtful", "Passed, but not all was judged")
    np.testing.assert_allclose(holed.line("not judged, or no readings")[0], [10, 10, 40, 40], atol=0.02)
    blind = report(write_log(log, HOPS, run_of(2499, summary=SUMMARY | {"judged": 0.5}), ready=lambda time: time < 10))
    assert blind.tone == "doubtful"
    times, values = blind.line("NDR")
    assert np.isnan(values[times > 10.1]).all()
    assert report(write_log(log, HOPS, run_of(2499, summary=SUMMARY | {"locked": False}))).tone == "doubtful"
    broken = report(write_log(log, HOPS, run_of(2499, status=2, reasons=["The device stopped."])))
    assert (broken.tone, "The device stopped." in broken.text) == ("bad", True)


def test_pieces_of_any_size_give_the_same_log(night, monkeypatch):
    from streamndr.report.page import log_lines
    from streamndr.report.page.log_reader import read_log

    whole = read_log(night)
    monkeypatch.setattr(log_lines, "PIECE_BYTES", 20_000)
    pieced = read_log(night)
    assert (pieced.run, pieced.events) == (whole.run, whole.events)
    np.testing.assert_array_equal(pieced.timeline.worst["lost"], whole.timeline.worst["lost"])


def test_the_time_of_day_follows_a_change_of_the_clocks(tmp_path):
    def time_of_day(time):
        return f"2025-10-26T02:59:{50 + time:06.3f}+02:00" if time < 10 else f"2025-10-26T02:00:{time - 10:06.3f}+01:00"

    dips = {"ndr": lambda time: {4: 0.1, 16: 0.2}.get(time, 1.0), "time_of_day": time_of_day}
    page = report(write_log(tmp_path / "a.jsonl", HOPS.round(3), **dips))
    assert page.text.index("02:59:54") < page.text.index("02:00:06")


def test_many_clips_and_events_leave_a_page_of_bounded_size(night, tmp_path, monkeypatch):
    from streamndr.report.page import listening, log, log_reader

    monkeypatch.setattr(listening, "_MOST_LOSSLESS_BYTES", 1000)
    monkeypatch.setattr(log, "MOST_EXCERPTS", 1)
    page = report(night)
    assert (page.html.count("data:audio/ogg"), "has room for" in page.text) == (2, True)
    monkeypatch.setattr(log_reader, "MOST_EVENTS", 3)
    stalls = {line: {"events": [{"kind": "stall", "time": line, "text": "It stalled."}]} for line in range(9)}
    page = report(write_log(tmp_path / "a.jsonl", range(9), stalls))
    assert (page.text.count("It stalled."), "9 events" in page.text) == (3, True)


def test_what_is_not_a_log_is_refused_with_its_line(tmp_path):
    log = write_log(tmp_path / "a.jsonl", HOPS[:99])
    lines = log.read_text(encoding="utf-8").splitlines(keepends=True)
    for text, words in (
        ("", "is not a log"),
        ("system,ndr\na,1\n", "is not a log"),
        ("time,ndr,delay,locked,ready,active\n", "no readings"),
        ("time,ndr,delay,locked,ready,active\n1,1,0,true,true,true\n2,much,0,true,true,true\n", "line 3,"),
        ("".join([*lines[:40], "Alarm!\n", *lines[40:]]), "line 41,"),
        ("".join([*lines[:40], '{"time": 0.33}\n', *lines[41:]]), "line 41,"),
        ("".join([*lines[:40], lines[40].replace("}", ', "events": [{"text": ""}]}')]), "line 41,"),
        ("".join(lines + lines), "goes back"),
    ):
        log.write_text(text, encoding="utf-8")
        assert words in commands.refusal("report", log)
    assert not log.with_suffix(".html").exists()
    assert "one of the inputs" in commands.refusal("report", log.rename(tmp_path / "a.html"))


def test_a_scores_worst_moment_is_its_damage_lined_up_with_clean(tmp_path):
    files = pages.muted_pair(tmp_path, [(9, 10.5)], delay=0.3)
    assert commands.run("score", *files, "--max", "lost=0.01", "--report", tmp_path / "a.html").status == 1
    page = Page(tmp_path / "a.html")
    assert (page.headline, "breaks --max lost=0.01" in page.text) == ("Failed", True)
    assert "heatmap" in [trace.get("type") for trace in page.figures[0]["data"]]
    (start, stop), (clean, processed) = page.spans()[0], page.sounds()[0]
    assert start < 9 < 10.5 < stop
    np.testing.assert_allclose(clean, signals.speech(len(clean) / RATE, start=start), atol=1e-4)
    np.testing.assert_allclose(processed, signals.mute(clean, RATE, 9 - start, 10.5 - start), atol=0.02)


def test_words_that_were_cut_out_are_a_moment_and_missing_from_its_processed_side(tmp_path):
    clean = signals.speech(14)
    cut = np.delete(clean, np.s_[6 * RATE : 8 * RATE])
    files = signals.write(tmp_path / "a.wav", clean), signals.write(tmp_path / "b.wav", cut)
    commands.run("score", *files, "--report", tmp_path / "a.html")
    page = Page(tmp_path / "a.html")
    start, stop = page.spans()[0]
    assert start < 6 < 8 < stop
    assert np.subtract(*map(len, page.sounds()[0])) == pytest.approx(2 * RATE, abs=0.01 * RATE)


def test_a_flawless_measure_gives_a_moment_only_if_no_other_does(tmp_path):
    flawless = report(write_log(tmp_path / "a.jsonl", HOPS, c_short=1.0))
    flawed = report(write_log(tmp_path / "a.jsonl", HOPS, c_short=lambda time: 1 - 0.5 * (12 < time < 13)))
    assert (len(flawless.spans()), flawed.spans()) == (1, [pytest.approx((9, 13), abs=0.03)])


def test_a_dead_channel_is_the_one_that_plays(tmp_path):
    clean = signals.speech(3)
    files = signals.write(tmp_path / "a.wav", clean), signals.write(tmp_path / "b.wav", np.c_[clean, 0 * clean])
    commands.run("score", *files, "--report", tmp_path / "a.html")
    page = Page(tmp_path / "a.html")
    assert "Channel 2, the worst" in page.text
    assert [side.any() for side in page.sounds()[0]] == [True, False]


def test_a_batch_shows_the_trade_off_and_plays_its_worst_file(tmp_path):
    clean = signals.speech(3)
    noisy = signals.mix(clean, 10)
    for name, samples in {"clean": clean, "noisy": noisy, "harsh": signals.suppress(noisy, RATE, 50)}.items():
        (tmp_path / name).mkdir()
        signals.write(tmp_path / name / "a.wav", samples)
    folders = [tmp_path / name for name in ("clean", "noisy", "harsh")]
    result = commands.run("batch", *folders, "--max", "lost=0.2", "--report", tmp_path / "a.html", "--format", "json")
    page, (untreated, harsh) = Page(tmp_path / "a.html"), result.json()
    assert (result.status, page.headline) == (1, "Failed")
    points = [(*trace["x"], *trace["y"]) for trace in page.figures[0]["data"]]
    assert points == [(0, untreated["lost"]), (untreated["noise_db"] - harsh["noise_db"], harsh["lost"])]
    np.testing.assert_allclose(page.sounds()[0][1], soundfile.read(folders[2] / "a.wav")[0], atol=1e-4)

    shutil.copy(folders[0] / "a.wav", folders[0] / "b.wav")
    assert commands.run("batch", *folders, "--report", tmp_path / "a.html").status == 2
    assert Page(tmp_path / "a.html").headline == "Not every pair was scored"
