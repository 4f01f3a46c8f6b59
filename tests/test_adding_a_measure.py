"""Adding a measure is as easy as the design page says."""

import json
import re
import shutil

from tests import processes, signals


def test_one_file_and_one_catalogue_entry_make_a_measure(tmp_path):
    page = (processes.CHECKOUT / "docs" / "design.md").read_text(encoding="utf-8")
    source, entry = re.findall(r"(?s)```\w+\n(.*?)```", page.split("## Adding a measure")[1])[:2]
    package = shutil.copytree(processes.PACKAGE, tmp_path / "streamndr", ignore=shutil.ignore_patterns("__pycache__"))
    (package / "measures" / "quieter.py").write_text(source)
    catalogue = package / "catalogue.py"
    catalogue.write_text(catalogue.read_text(encoding="utf-8").replace('Measure("ndr"', f'{entry}Measure("ndr"'))

    clean = signals.speech(2)
    files = signals.write(tmp_path / "clean.wav", clean), signals.write(tmp_path / "quiet.wav", clean / 2)
    arguments = "score", *files, "-m", "quieter", "--delay", "0", "--format", "json"
    output, _ = processes.python("-m", "streamndr", *arguments, cwd=tmp_path)
    assert json.loads(output)["quieter"] == 1
