import csv
import io
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamndr.report.encoding import csv_line, to_json
from streamndr.report.limits import Limit, breaches
from streamndr.report.text import columns, figure, for_spreadsheet, for_terminal
from streamndr.scores import Scores


def test_control_characters_are_spelled_out():
    assert for_terminal("a\x1b[2J\nb\udcff é語") == r"a\x1b[2J\nb\udcff é語"


@pytest.mark.parametrize("text", ["=1+1", "+a.wav", "-5dB", "@home", "\t=A1"])
def test_a_formula_is_guarded(text):
    assert for_spreadsheet(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-5", "+2,5", "-1e-3", "-5%", "a=b.wav", ""])
def test_numbers_and_plain_text_are_left_alone(text):
    assert for_spreadsheet(text) == text


@given(st.lists(st.text('ab,"\r\n é'), min_size=1))
def test_any_text_survives_csv(cells):
    assert list(csv.reader(io.StringIO(csv_line(cells), newline=""))) == [cells]


def test_undefined_is_null_empty_or_a_dash():
    assert to_json({"a": [math.nan, -math.inf, 0.5]}) == '{"a": [null, null, 0.5]}'
    assert csv_line([math.nan, None, True, -0.5]) == ",,true,-0.5\n"
    assert (figure(math.nan), figure(-1e-9), figure(-1e-9, "+.1f")) == ("-", "0.000", "+0.0")


def test_columns_line_up_with_wide_characters():
    assert columns([["語", "1"], ["abc", "22"]]) == "語    1\nabc  22"


def test_limits_include_their_bound_and_undefined_breaks_them():
    limits = [Limit("ndr", 0.8, is_minimum=True), Limit("ndr", 0.8, is_minimum=False)]

    def broken_by(ndr):
        return breaches(limits, Scores({"ndr": ndr}, 0.0, True, 0.0, 1.0, 1.0, 0))

    assert broken_by(0.8) == []
    assert broken_by(0.9) == ["ndr is 0.9000, which breaks --max ndr=0.8."]
    assert broken_by(0.79999) == ["ndr is 0.79999, which breaks --min ndr=0.8."]
    assert len(broken_by(math.nan)) == 2
