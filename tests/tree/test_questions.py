import pytest

from nearwood.table.schema import Column
from nearwood.tree.questions import Condition, value_text

WOOD = Column("wood", "category", ("ash", "elm", "matt, dark"))


@pytest.mark.parametrize(
    ("condition", "words", "opposite"),
    [
        (Condition(Column("size"), "<=", True, 2.5), "size <= 2.5 or missing", "size > 2.5"),
        (Condition(Column("size"), "==", False, 2.0), "size = 2", "size != 2 or missing"),
        (Condition(Column("size"), "any", False), "size is not missing", "size is missing"),
        (
            Condition(Column("a\nb", "date"), ">", False, 1.0),
            r"'a\nb' > 1970-01-02",
            r"'a\nb' <= 1970-01-02 or missing",
        ),
        (Condition(WOOD, "in", False, levels=("ash",)), "wood is ash", "wood is not ash, or is missing"),
        (
            Condition(WOOD, "in", True, levels=WOOD.levels[1:]),
            "wood in {elm, 'matt, dark'} or missing",
            "wood not in {elm, 'matt, dark'}",
        ),
    ],
)
def test_both_sides_in_words(condition, words, opposite):
    assert (condition.words(), condition.opposite().words()) == (words, opposite)


def test_short_forms():
    assert Condition(WOOD, "in", True, levels=WOOD.levels).words(most_levels=1, gaps=False) == "wood in {ash, 2 more}"
    assert [value_text(value, digits=3) for value in (1700000002.0, 0.123456, 1e300)] == [
        "1700000002",
        "0.123",
        "1e+300",
    ]
    assert value_text(1.7976931348623157e308) == "1.7976931348623157e+308"
