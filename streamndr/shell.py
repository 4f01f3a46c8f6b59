"""Words for the commands that messages suggest, written for the user's own shell."""

import os
import re
import shlex


def quoted(word: str | os.PathLike[str]) -> str:
    """Return a file's name as one argument: for sh, or on Windows for both cmd.exe and PowerShell."""
    text = os.fspath(word)
    if text.startswith("-"):  # It would be read as an option.
        text = f"{os.curdir}{os.sep}{text}"
    return _for_windows(text) if os.name == "nt" else shlex.quote(text)


def _for_windows(text: str) -> str:
    if re.fullmatch(r"[\w.:/\\-]+", text):
        return text
    # Inside double quotes cmd.exe still obeys % and !, and PowerShell $, ` and curly quotes. No escape suits both.
    return "FILE" if re.search('[%!$`"\u201c-\u201e]', text) else f'"{text}"'
