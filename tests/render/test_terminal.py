import numpy as np
import pytest
from internals import scored

from nearwood.analysis.metrics import score_predictions
from nearwood.render.scores_text import evaluation_text
from nearwood.render.terminal import printable, printable_lines, table
from nearwood.table.frames import as_labels


@pytest.mark.parametrize(
    ("text", "shown"),
    [("\x1b[2J", r"\x1b[2J"), ("a\r\nb\t", r"a\r\nb\t"), ("\x9b\u202e\udc80", r"\x9b\u202e\udc80"), ("é\\日", "é\\日")],
)
def test_control_characters_are_spelled_out(text, shown):
    assert printable(text) == shown


def test_meant_line_breaks_stay():
    assert printable_lines("a\x07\nb") == "a\\x07\nb"


def test_numbers_go_right_and_wide_characters_line_up():
    lines = table(["name", "rows"], [["日本語", "1,200"], ["e\u0301\n", "-"]]).split("\n")
    assert lines == ["name     rows", "日本語  1,200", "e\u0301\\n         -"]


def test_many_classes_list_their_commonest_mistakes():
    truth = np.array([*range(40), 7, 7, 3])
    text = evaluation_text(score_predictions(*scored(np.arange(40), as_labels(truth), np.array([*range(40), 1, 1, 8]))))
    assert [line.split() for line in text.split("\n")[-2:]] == [["7", "1", "2"], ["3", "8", "1"]]


def test_a_wide_table_goes_on_below_with_its_first_column():
    assert table(["id", "one", "two", "three"], [["a", "b", "c", "d"]], width=12).split("\n") == [
        *("id  one  two", "a   b    c", ""),
        *("id  three", "a   d"),
    ]
