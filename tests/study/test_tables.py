import json

import pytest

from streamndr.study import columns
from streamndr.study.tables import as_table, read_table

PLAIN = "name,c_short,words_correct\na,0.5,0.73\nb,0.25,1\n"


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    table = read_table(tmp_path / "t.csv", ["words_correct"])
    c_short, words = columns.measure_values(table, "c_short"), columns.proportions(table, "words_correct")
    return table.column("name"), c_short.tolist(), words.tolist()


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " , "),
        PLAIN.replace("\n", ",,\n"),
        PLAIN.replace("\n", "\n\n,,\n"),
        PLAIN.replace(",", ";").replace(".", ","),
        "sep=;\n" + PLAIN.replace(",", ";"),
        "Listening test, March\n\n" + PLAIN,
        "Words correct\n" + PLAIN,
        "Words correct, by treatment\n" + PLAIN,
        PLAIN.replace("b,", "name,c_short,words_correct\nb,"),
        'Name,C short,Words Correct (%)\na,"0,5",73\nb,2.5E-1,100\n',
        "name,c_short,words_correct\na,50%,73%\nb,.25,100 %\n",
    ],
)
def test_a_table_as_spreadsheets_save_it_reads_like_the_plain_one(tmp_path, text):
    assert read(tmp_path, text) == (["a", "b"], [0.5, 0.25], [0.73, 1.0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (PLAIN + "Mean,0.375,0.865\n", "line 4: Mean looks like a summary row"),
        ("name,c_short,words_correct\n", "no rows"),
        (PLAIN.replace("words_correct", "score"), "no column words_correct. It has: name, c_short, score"),
        (PLAIN.replace("name", "C short"), "2 columns named c_short"),
        (PLAIN.replace(".", ","), "line 2: 5 cells stand under 3 headings"),
        (PLAIN.replace("a,0", '"a,0'), "stray quote"),
        (PLAIN.replace("0.25", "N/A"), "line 3: c_short is missing"),
        (PLAIN.replace("0.25", "low"), "line 3: c_short is 'low', which is not a number"),
        (PLAIN.replace("0.25", "25"), "line 3: c_short is 25, but that measure runs from 0 to 1"),
        (PLAIN.replace(",1\n", ",80\n"), "line 3: words_correct is 80, but 0.73 in line 2 looks like a proportion"),
        (PLAIN.replace("0.73", "5"), "a count or a rating"),
        (PLAIN.replace("0.73", "130"), "from 0 to 100%"),
    ],
)
def test_an_ambiguous_or_broken_table_gets_its_cause_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


def test_a_percent_sign_in_the_heading_settles_small_scores(tmp_path):
    assert read(tmp_path, "name,c_short,words correct %\na,0.1,0.5\nb,0.2,8\n")[2] == [0.005, 0.08]


def test_a_slip_in_spelling_never_splits_a_group(tmp_path):
    (tmp_path / "t.csv").write_text("noise,treatment\ncaf\u00e9 2,car\ncafe\u0301  2,Car.\n", encoding="utf-8")
    table = read_table(tmp_path / "t.csv", ["noise"])
    assert columns.groups(table, ["noise"]) == {"caf\u00e9 2": [0, 1]}
    with pytest.raises(ValueError, match=r"line 3: treatment is 'Car\.', but 'car' further up"):
        columns.groups(table, ["treatment"])


def test_another_encoding_is_refused_with_the_fix(tmp_path):
    with pytest.raises(ValueError, match="CSV UTF-8"):
        read(tmp_path, PLAIN, "utf-16")


def workbook(path, **sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_and_json_read_like_the_plain_table(tmp_path):
    cells = [["name", "c_short", "words_correct"], ["a", 0.5, 0.73], ["b", 0.25, 1]]
    lines = [json.dumps(dict(zip(cells[0], row, strict=True))) for row in cells[1:]]
    (tmp_path / "t.jsonl").write_text("\r\n\n".join(lines), encoding="utf-8-sig")
    (tmp_path / "t.json").write_text(f" [{','.join(lines)}]", encoding="utf-8")
    workbook(tmp_path / "t.xlsx", notes=[["Read me"]], hidden=cells[:2], scores=[["A title"], [], *cells])
    for name in ("t.jsonl", "t.json", "t.xlsx"):
        table = read_table(tmp_path / name, ["words_correct"])
        assert (table.header, *(row.cells for row in table.rows)) == tuple(tuple(map(str, row)) for row in cells)
    assert table.where(0).endswith("t.xlsx, row 4")
    with pytest.raises(ValueError, match="on the sheets one and two"):
        read_table(workbook(tmp_path / "t.xlsx", one=cells, two=cells), ["words_correct"])


def test_a_label_that_is_merged_down_belongs_to_each_row(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in (["Title"], ["noise", "words"], ["car", 1], [None, 2], ["wind", 3]):
        book.active.append(row)
    for cells in ("A1:B1", "A3:A4"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", ["words"]).column("noise") == ["car", "car", "wind"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.xlsx", PLAIN, "as a workbook"),
        ("t.jsonl", '{"name": 1}\n{"name": \n', "line 2: this is neither"),
        ("t.json", "[1, 2]", "an object for each row"),
        ("t.json", "[]", "no rows"),
        ("t.jsonl", '{"other": 1}', "no column name. It has: other"),
    ],
)
def test_a_file_that_is_not_what_its_name_says_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        read_table(tmp_path / name, ["name"])


def test_a_comma_in_the_users_own_measure_is_not_guessed_at():
    assert columns.measure_values(as_table({"own": ["1,234", "0,5"]}, []), "own").tolist() == [1.234, 0.5]
    with pytest.raises(ValueError, match="decimals or thousands"):
        columns.measure_values(as_table({"own": ["1,234", "980"]}, []), "own")
    assert columns.measure_values(as_table({"noise_db": [-100, 12]}, []), "noise_db").tolist() == [-100, 12]
