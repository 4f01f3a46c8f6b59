import os
import re
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamndr.study.matching import Matcher
from streamndr.study.pairs import find_pairs


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Make empty files in the current folder. Pairing never opens them."""
    monkeypatch.chdir(tmp_path)

    def make(*names):
        for path in map(Path, names):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()

    return make


def paired(clean, *processed, match=None):
    return [
        (pair.clean.replace(os.sep, "/"), pair.processed.replace(os.sep, "/"), bool(pair.error))
        for pair in find_pairs(clean, processed, match=match)
    ]


def test_files_pair_by_relative_path_whatever_the_suffix(files):
    files("c/x/a.WAV", "c/x/a.PHN", "c/y/a.flac", "c/v1.2.wav", "c/._a.wav", "c/caf\u00e9.wav")
    files("p/x/a.ogg", "p/y/a.wav", "p/v1.2.mp3", "p/notes.txt", "p/cafe\u0301.wav")
    assert paired("c", "p") == [
        ("c/caf\u00e9.wav", "p/cafe\u0301.wav", False),
        ("c/v1.2.wav", "p/v1.2.mp3", False),
        ("c/x/a.WAV", "p/x/a.ogg", False),
        ("c/y/a.flac", "p/y/a.wav", False),
    ]


def test_a_file_without_a_partner_is_an_error_on_either_side(files):
    files("c/a.wav", "p/b.wav")
    assert paired("c", "p") == [("c/a.wav", "", True), ("", "p/b.wav", True)]


def test_files_that_differ_only_in_suffix_are_never_guessed_at(files):
    files("c/a.wav", "p/a.wav", "p/a.mp3")
    assert paired("c", "p") == [("c/a.wav", "p/a.wav", False), ("", "p/a.mp3", True)]


@pytest.mark.posix
def test_nested_folders_and_looping_links_are_read_once(files):
    files("c/x/a.wav", "c/out/x/a.wav")
    Path("c/x/loop").symlink_to(Path("c/x").resolve())
    assert paired("c", "c/out") == [("c/x/a.wav", "c/out/x/a.wav", False)]


def test_systems_have_the_shortest_names_that_tell_them_apart(files):
    files("c/a.wav", "one/out/a.wav", "two/out/a.wav", "two/best/a.wav")
    assert [pair.system for pair in find_pairs("c", ["one/out", "two/best"])] == ["out", "best"]
    assert [pair.system for pair in find_pairs("c", ["one/out", "two/out"])] == [
        str(Path("one/out")),
        str(Path("two/out")),
    ]


def test_a_manifest_is_relative_to_itself_and_carries_its_columns(files):
    files("set/m.csv")
    Path("set/m.csv").write_text("Test 3\nNoise;CLEAN;Processed;\ncar;c\\a.wav;rnn\\a.wav;\ncar;c/b.wav;;\n")
    first, second = find_pairs("set/m.csv", [])
    assert first.paths() == (Path.cwd() / "set/c/a.wav", Path.cwd() / "set/rnn/a.wav")
    assert (first.system, first.carried, first.error) == ("rnn", {"Noise": "car"}, None)
    assert second.error == "Line 4 names no processed file."
    assert find_pairs("set/m.csv", [], "noise")[0].system == "car"


@pytest.mark.parametrize(
    "partners",
    [
        {
            "book_00001_chp_0009_reader_06709_2_door_snr5_fileid_12": "clean_fileid_12",
            "clnsp12_bus_56903_0_snr12_tl-25_fileid_1": "clean_fileid_1",
        },
        {"babble/sp01_babble_sn5": "sp01", "car/sp01_car_sn10": "sp01", "car/sp10_car_sn1": "sp10"},
        {"p232_001_enhanced": "p232_001", "Enhanced-P232-002": "p232_002"},
        {"sp1_out": "sp1", "sp10_out": "sp10"},
        {"a_noisy": "a_clean", "b_noisy": "b_clean"},
        {"0dB/dr1/sa1_x": "dr1/sa1", "dr2_sa1": "dr2/sa1", "si7": "dr2/si7"},
    ],
)
def test_the_names_of_real_test_sets_pair_up(files, partners):
    expected = {(f"c/{clean}.wav", f"p/{processed}.wav", False) for processed, clean in partners.items()}
    files(*(name for pair in expected for name in pair[:2]))
    assert set(paired("c", "p")) == expected


@pytest.mark.parametrize(
    ("cleans", "processed", "message"),
    [
        ("sp1", "sp10", "No clean file"),
        ("sp10", "sp1_enhanced", "No clean file"),
        ("clean_fileid_1", "snr1_fileid_12", "No clean file"),
        ("x/a", "y/a", "No clean file"),
        ("a b", "a_over_b", r"a\.wav or .*b\.wav"),
        ("a a_b", "a_b_c", r"a\.wav or .*a_b\.wav"),
        ("x/a y/a", "a", r"x.a\.wav or .*y.a\.wav"),
    ],
)
def test_a_name_in_doubt_is_refused_and_its_candidates_named(files, cleans, processed, message):
    files(*(f"c/{name}.wav" for name in cleans.split()), f"p/{processed}.wav")
    pairs = find_pairs("c", ["p"])
    assert all(pair.error for pair in pairs)
    assert re.search(message, pairs[-1].error)


def test_a_leftover_copy_does_not_join_the_file_that_has_the_very_name(files):
    files("c/a.wav", "p/a.wav", "p/a_old.wav")
    assert paired("c", "p") == [("c/a.wav", "p/a.wav", False), ("", "p/a_old.wav", True)]


@given(st.sets(st.integers(0, 120), max_size=8), st.sets(st.integers(0, 120), max_size=8), st.integers(0, 20))
def test_files_pair_just_when_their_numbers_agree_and_none_goes_unmentioned(cleans, outputs, snr):
    originals = {(f"clean_fileid_{number}",): [f"c{number}"] for number in cleans}
    found = list(Matcher(originals).matches({(f"x_{snr}_fileid_{number}",): [f"p{number}"] for number in outputs}))
    assert {match[:2] for match in found if not match.error} == {(f"c{n}", f"p{n}") for n in cleans & outputs}
    assert len(found) == len(cleans | outputs)


@pytest.mark.parametrize(
    "pattern",
    [r"utt(?P<id>\d+)x(?P<snr>\d+)", r"utt(\d+)x(?P<snr>\d+)\.wav$", r"utt(?P<number>\d+)x(?P<snr>\d+)"],
)
def test_a_pattern_picks_the_part_that_names_the_clean_file(files, pattern):
    files("c/1.wav", "c/2.wav", "p/utt1x2.wav", "p/utt2x1.wav", "p/other.wav")
    first, second, stray = find_pairs("c", ["p"], match=pattern)
    assert [(Path(pair.clean).stem, pair.carried["snr"]) for pair in (first, second)] == [("1", "2"), ("2", "1")]
    assert (stray.error, stray.carried["snr"]) == ("--match finds nothing in this name.", "")


def test_a_pattern_applies_to_the_clean_names_that_it_fits(files):
    files("c/studio7.wav", "c/studio70.wav", "p/call7.wav", "p/call70.wav")
    assert paired("c", "p", match=r"\d+") == [(f"c/studio{n}.wav", f"p/call{n}.wav", False) for n in (7, 70)]


def test_named_groups_may_be_only_columns_but_never_overrule_the_name_silently(files):
    files("c/sp01.wav", "p/sp01_car_rnn.wav", "p/sp01_wind_dsp.wav", "d/1.wav", "d/2.wav", "q/utt2_snr_1.wav")
    pairs = find_pairs("c", ["p"], match="_(?P<noise>[a-z]+)_(?P<system>.+)")
    assert [(pair.system, pair.carried) for pair in pairs] == [("rnn", {"noise": "car"}), ("dsp", {"noise": "wind"})]
    assert "(?P<id>" in find_pairs("d", ["q"], match=r"utt(?P<number>\d)")[-1].error
    with pytest.raises(ValueError, match="not a regular expression"):
        find_pairs("c", ["p"], match="(")


def test_a_kaldi_list_pairs_by_id_with_a_list_or_a_folder(files):
    files("data/clean/wav.scp", "data/rnn/wav.scp", "p/u1_out.wav", "p/u2_out.wav")
    Path("data/clean/wav.scp").write_text("u2 x/b b.wav\r\n\nu1\tx/a.wav \n", encoding="utf-8")
    Path("data/rnn/wav.scp").write_text("u1 y/1.wav\nu2 y/0.wav\n", encoding="utf-8")
    sources = "data/clean/wav.scp", "data/rnn/wav.scp", "p"
    assert [pair[:2] for pair in paired(*sources)] == [
        *[("x/a.wav", "y/1.wav"), ("x/b b.wav", "y/0.wav")],
        *[("x/a.wav", "p/u1_out.wav"), ("x/b b.wav", "p/u2_out.wav")],
    ]
    assert find_pairs(sources[0], sources[1:])[0].system == "rnn"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("b sox b.flac -t wav - |", "command"),
        ("b all.ark:1234", "archive"),
        ("b", "needs a path"),
        ("a b.wav", "twice"),
    ],
)
def test_a_kaldi_list_holds_only_paths(files, line, message):
    Path("wav.scp").write_text(f"a a.wav\n{line}\n", encoding="utf-8")
    with pytest.raises(ValueError, match=f"line 2: .*{message}"):
        find_pairs("wav.scp", ["."])


def test_python_gives_pairs_as_tuples_rows_or_a_dataframe(files):
    rows = [{"clean": "c/a.wav", "processed": Path("a.wav")}, {"clean": "c/b.wav", "processed": "b.wav"}]
    expected = [("c/a.wav", "a.wav", False), ("c/b.wav", "b.wav", False)]
    for source in (rows, [tuple(row.values()) for row in rows], pd.DataFrame(rows, index=[7, 3])):
        assert paired(source) == expected
    assert find_pairs(rows, [])[0].paths()[0] == Path.cwd() / "c/a.wav"
    assert find_pairs(pd.DataFrame([rows[0], {"clean": "b"}]), [])[1].error == "Row 2 names no processed file."
    with pytest.raises(TypeError, match="score_many"):
        find_pairs([([0.0], [0.0])], [])
