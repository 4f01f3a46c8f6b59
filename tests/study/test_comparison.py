import math
from statistics import fmean

import pandas as pd
import pytest
import scipy.stats
from markdown_it import MarkdownIt

import streamndr
from streamndr.report.tables.batch import sections
from streamndr.report.tables.markup import Section, latex, markdown
from streamndr.scores import Scores
from streamndr.study.comparison import Comparison
from streamndr.study.corpus import Outcome
from streamndr.study.pairs import Pair
from tests import commands, corpora


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    root = corpora.write_folders(tmp_path_factory.mktemp("comparison"))
    rows = [
        {
            "clean": f"clean/{name}.wav",
            "processed": f"{system}/{name}.wav",
            "system": system,
            "Noise": "car",
            "snr": snr,
        }
        for system in ("noisy", "harsh")
        for name, snr in zip(corpora.NAMES, (10, 10, 5), strict=True)
    ]
    return corpora.write_table(root / "m.csv", rows)


def test_a_breakdown_is_the_same_from_the_command_and_from_python(manifest, tmp_path):
    words = ("batch", manifest, "-m", "stoi,snr", "--breakdown", "Noise,snr", "-o", tmp_path / "rows.csv")
    records, rows = commands.run(*words, "--format", "json").json(), streamndr.batch(manifest, measures="stoi,snr")
    for table in (rows, pd.DataFrame(rows), tmp_path / "rows.csv"):
        found = streamndr.compare(table, "stoi,snr", breakdown=["Noise", "snr"])
        assert [{k: None if v != v else v for k, v in record.items()} for record in found] == records
    assert [(record["snr"], record["system"]) for record in records[::2]] == [
        *[(5, "noisy"), (5, "harsh"), (10, "noisy"), (10, "harsh")]
    ]
    before, after = ([row["stoi"] for row in part] for part in (rows[:2], rows[3:5]))
    low, high = scipy.stats.ttest_rel(after, before).confidence_interval()
    expected = {"Noise": "car", "snr": 10, "system": "harsh", "measure": "stoi", "against": "noisy"}
    expected |= {"mean": fmean(after), "difference": (low + high) / 2, "low": low, "high": high}
    assert records[-2] == pytest.approx(expected | {"pairs": 2, "failed": 0, "files": 2})


def test_the_whole_comparison_finds_its_own_measures(manifest):
    records = commands.run("batch", manifest, "-m", "stoi,ndr", "--comparison", "--format", "json").json()
    assert streamndr.compare(streamndr.batch(manifest, measures="stoi,ndr")) == records
    assert "They have: Noise, snr." in commands.refusal("batch", manifest, "--breakdown", "room")
    assert "of its own" in commands.refusal("batch", manifest, "--breakdown", "system")


def test_a_slip_in_spelling_never_splits_a_group(manifest):
    text, changed = manifest.read_text(encoding="utf-8"), manifest.with_name("changed.csv")
    changed.write_text(text.replace(",10\n", ",10.0\n", 1).replace("car", "Car", 1), encoding="utf-8")
    assert len(commands.run("batch", changed, "-m", "ndr", "--breakdown", "snr", "--format", "csv").csv()) == 4
    assert "'car', but 'Car' further up" in commands.refusal("batch", changed, "--breakdown", "noise")


def test_markdown_and_latex_set_the_best_of_each_group_in_bold(manifest):
    words = ("batch", manifest, "-m", "ndr,lost", "--breakdown", "snr", "--format")
    lost = streamndr.batch(manifest, measures="lost")[2]["lost"]
    assert f"| 5 | noisy | 1 | **1.000** | **{lost:.3f}** |" in commands.run(*words, "markdown").out
    assert rf"5 & noisy & 1 & \textbf{{1.000}} & \textbf{{{lost:.3f}}} \\" in commands.run(*words, "latex").out


@pytest.mark.parametrize("name", ["a|b", "<b>x</b> &amp;", "*a* _b_ `c` ~~d~~", "[a](b) ![c](d)", "a\\|b\\", "snr_db"])
def test_a_name_stays_text_in_markdown(name):
    tokens = MarkdownIt("js-default", {"html": True}).parse(markdown(Section(name, [[name, "x"], [name, "1"]], "<")))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert [[(part.type, part.content) for part in cell] for cell in cells] == [
        [("text", text)] for text in (name, name, "x", name, "1")
    ]


def test_a_name_stays_text_in_latex():
    lines = latex(Section("a\n\\b", [["x", "y"], [r"[1] \input{a_b} --c 5% & $#^~", "-1.0 ± 2"]], "<")).splitlines()
    assert lines[0] == r"% a\n\b"
    assert lines[5] == (
        r"{[}1{]} \textbackslash{}input\{a\_b\} -{}-c 5\% \& \$\#\textasciicircum{}\textasciitilde{}"
        r" & $-$1.0 $\pm$ 2 \\"
    )


def outcome(system, clean, values=None, **facts):
    scores = values and Scores(values, 0.0, True, 0.0, 1.0, 1.0, 0, **facts)
    return Outcome(Pair(system, clean, clean, ""), scores, None if scores else "failed")


def test_failing_in_the_hardest_noise_is_no_gain():
    outcomes = [outcome("one", clean, {"ndr": value}) for clean in "ab" for value in (0.2, 0.8)]
    outcomes += [
        outcome("two", "a"),
        *(outcome("two", clean, {"ndr": v}) for clean, v in zip("abb", (0.8, 0.2, 0.8), strict=True)),
    ]
    record = Comparison(outcomes, ["ndr"]).records()[1]
    assert (record["difference"], record["files"], record["failed"]) == (0, 1, 1)


def test_the_trade_off_is_against_the_first_system():
    values = {"noisy": (-10, 0.0), "gentle": (-17, 0.02), "odd": (math.nan, 0.1)}
    outcomes = [outcome(name, "a", {"noise_db": db, "lost": lost}) for name, (db, lost) in values.items()]
    assert Comparison(outcomes[:2], ["lost", "noise_db"]).trade_off() == [("noisy", 0, 0), ("gentle", 7, 0.02)]
    assert Comparison(outcomes[:2], ["lost"]).trade_off() == []
    assert "odd" not in [point.system for point in Comparison(outcomes, ["lost", "noise_db"]).trade_off()]


@pytest.mark.parametrize(
    ("facts", "title", "cell"),
    [
        ({"skipped": 1.5}, "skipped s", "1.5"),
        ({"inserted": 4.0}, "inserted s", "4.0"),
        ({"judged": 0.609}, "least judged", "60%"),
        ({"gain_db": 20.0}, "gain dB", "+10.0"),
    ],
)
def test_a_fact_gets_a_column_only_when_it_matters(facts, title, cell):
    steady, other = outcome("one", "a", {"ndr": 1.0}), outcome("one", "b", {"ndr": 1.0}, **facts)
    assert sections(Comparison([steady], ["ndr"]))[0].rows[0] == ["system", "pairs", "level dB", "ndr"]
    for for_print in (False, True):
        assert (
            dict(zip(*sections(Comparison([steady, other], ["ndr"]), for_print=for_print)[0].rows, strict=True))[title]
            == cell
        )
