"""What `streamndr export` refuses, before it compiles or replaces anything."""

import platform
import sys

import pytest

from tests import commands
from tests.export.building import need


def test_no_compiler_is_said_plainly(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    assert "needs a C compiler, and none was found" in commands.refusal("export", tmp_path / "lib")
    monkeypatch.setenv("CC", "absent-cc -O2")
    assert "CC names absent-cc, which was not found" in commands.refusal("export", tmp_path / "lib")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("words", "message"),
    [("--rate 4000", "from 8000"), ("-m stoi", "Use stoi_live"), ("--cpu z80", "x86-64-v3"), ("--rate 8k", "whole")],
)
def test_bad_options_make_no_folder(tmp_path, words, message):
    assert message in commands.refusal("export", tmp_path / "lib", *words.split())
    assert list(tmp_path.iterdir()) == []


@pytest.mark.posix
def test_a_place_or_a_processor_that_cannot_serve_is_refused(tmp_path):
    need("cc")
    (tmp_path / "file").touch()
    assert "is a file" in commands.refusal("export", tmp_path / "file")
    (tmp_path / "streamndr.h").mkdir()
    assert "streamndr.h is a folder" in commands.refusal("export", tmp_path)
    foreign = "armv8-a" if platform.machine() == "x86_64" else "x86-64"
    assert "Set CC to one that does" in commands.refusal("export", tmp_path, "--cpu", foreign)


def fake_compiler(folder, monkeypatch, machine):
    """It answers -dumpmachine, and fails at anything else."""
    script = folder / "cc.py"
    script.write_text(f"import sys\nprint({machine!r}) if '-dumpmachine' in sys.argv else sys.exit('no ld')", "utf-8")
    monkeypatch.setenv("CC", f'"{sys.executable}" "{script}"')


def test_a_compiler_for_another_architecture_is_refused(tmp_path, monkeypatch):
    fake_compiler(tmp_path, monkeypatch, "i686-linux-gnu")
    assert "builds for i686" in commands.refusal("export", tmp_path)


@pytest.mark.posix
def test_a_failed_link_leaves_the_last_export_as_it_was(tmp_path, monkeypatch):
    fake_compiler(tmp_path, monkeypatch, f"{platform.machine()}-linux-gnu")
    (tmp_path / "streamndr.h").write_bytes(b"earlier")
    assert "no ld" in commands.refusal("export", tmp_path, "--cpu", "native", "--delay", 0, "-m", "ndr")
    assert {path.name for path in tmp_path.iterdir()} == {"cc.py", "streamndr.h"}
    assert (tmp_path / "streamndr.h").read_bytes() == b"earlier"
