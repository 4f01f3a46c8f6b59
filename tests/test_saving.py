import errno
from contextlib import closing

import pytest

from streamndr.report.growing_file import GrowingFile
from streamndr.saving import check_outputs, replacing


@pytest.mark.parametrize("link", [pytest.param("symlink_to", marks=pytest.mark.posix), "hardlink_to"])
def test_an_input_is_no_output_under_any_name(tmp_path, link):
    (tmp_path / "in.csv").touch()
    getattr(tmp_path / "out.csv", link)(tmp_path / "in.csv")
    with pytest.raises(ValueError, match="one of the inputs"):
        check_outputs([tmp_path / "out.csv"], [None, tmp_path / "in.csv"])


def test_outputs_that_cannot_work_are_refused_at_once(tmp_path):
    with pytest.raises(ValueError, match="two outputs"):
        check_outputs([tmp_path / "a.png", tmp_path / "a.png"])
    with pytest.raises(FileNotFoundError, match="no folder"):
        check_outputs([tmp_path / "missing" / "a.png"])
    with pytest.raises(IsADirectoryError):
        check_outputs([tmp_path])


def test_a_failed_write_leaves_the_earlier_result_and_no_draft(tmp_path):
    path = tmp_path / "model.json"
    path.write_text("earlier")
    with pytest.raises(OSError, match=r"model\.json"), replacing(path) as draft:
        draft.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.posix
def test_replacing_keeps_a_link_and_permissions(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to(tmp_path / "real")
    with replacing(tmp_path / "link") as draft:
        draft.write_text("new")
    assert (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


@pytest.mark.posix
@pytest.mark.parametrize("mode", ["ab", "wb"])
def test_a_descriptor_that_leads_to_a_file_is_added_to(tmp_path, mode):
    with (tmp_path / "ci.log").open(mode, buffering=0) as log:
        log.write(b"earlier ")
        (link := tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        with closing(GrowingFile(link, overwrite=False, ending=b"] ")) as rows:
            rows.append(b"[1")
            rows.append(b",2")
        with replacing(link) as draft:
            draft.write_bytes(b"model ")
        log.write(b"later")
        with pytest.raises(ValueError, match="one of the inputs"):
            check_outputs([link], [tmp_path / "ci.log"])
    assert (tmp_path / "ci.log").read_bytes() == b"earlier [1,2] model later"


@pytest.mark.windows
def test_an_output_that_another_program_holds_is_refused_with_the_cause(tmp_path):
    import _winapi

    (path := tmp_path / "scores.csv").write_bytes(b"earlier")
    as_excel_does = _winapi.CreateFile(str(path), _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
    with pytest.raises(PermissionError, match="Another program has it open"):
        check_outputs([path])
    with pytest.raises(PermissionError, match="Another program has it open"), replacing(path) as draft:
        draft.write_bytes(b"new")
    _winapi.CloseHandle(as_excel_does)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]
