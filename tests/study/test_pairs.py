from pathlib import Path

import pytest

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


def paired(clean, *processed):
    return [(pair.clean, pair.processed, bool(pair.error)) for pair in find_pairs(clean, processed)]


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


def test_nested_folders_and_looping_links_are_read_once(files):
    files("c/x/a.wav", "c/out/x/a.wav")
    Path("c/x/loop").symlink_to(Path("c/x").resolve())
    assert paired("c", "c/out") == [("c/x/a.wav", "c/out/x/a.wav", False)]


def test_systems_have_the_shortest_names_that_tell_them_apart(files):
    files("c/a.wav", "one/out/a.wav", "two/out/a.wav", "two/best/a.wav")
    assert [pair.system for pair in find_pairs("c", ["one/out", "two/best"])] == ["out", "best"]
    assert [pair.system for pair in find_pairs("c", ["one/out", "two/out"])] == ["one/out", "two/out"]


def test_a_manifest_is_relative_to_itself_and_carries_its_columns(files):
    files("set/m.csv")
    Path("set/m.csv").write_text("Test 3\nNoise;CLEAN;Processed;\ncar;c\\a.wav;rnn\\a.wav;\ncar;c/b.wav;;\n")
    first, second = find_pairs("set/m.csv", [])
    assert first.paths() == (Path.cwd() / "set/c/a.wav", Path.cwd() / "set/rnn/a.wav")
    assert (first.system, first.carried, first.error) == ("rnn", {"Noise": "car"}, None)
    assert second.error == "Line 4 names no processed file."
    assert find_pairs("set/m.csv", [], "noise")[0].system == "car"
