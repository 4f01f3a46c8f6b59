import errno

import pytest

from streamndr.saving import check_outputs, replacing


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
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


def test_replacing_keeps_a_link_and_permissions(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to(tmp_path / "real")
    with replacing(tmp_path / "link") as draft:
        draft.write_text("new")
    assert (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600
