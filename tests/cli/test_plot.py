import pytest

COLUMNS = "--columns bill_length_mm,island"


@pytest.fixture
def models(nearwood, penguins):
    for kind in ("tree", "condensed"):
        assert nearwood(f"fit train.csv -t species --model {kind} -o {kind}.nw").status == 0


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (
            "tune train.csv -t species --model tree --folds 2",
            ["Accuracy by depth", "172 rows scored by swapped halves"],
        ),
        ("learning train.csv -t species -k 1,9 --steps 2 --validation test.csv", ["k = 1", "k = 9", "172 rows"]),
        ("roc tree.nw test.csv", ["Adelie (AUC 0.", "Gentoo (AUC 0.", "172 test rows"]),
        ("roc train.csv -t species -k 3 --positive gentoo", ["cross-validation; Gentoo is positive"]),
        (f"surface train.csv test.csv -t species -k 3 {COLUMNS}", ["kNN, k = 3", "Torgersen"]),
        (f"surface condensed.nw train.csv {COLUMNS}", [" kept", "5 other columns"]),
        ("tree tree.nw --depth 1", ["shown to depth 1"]),
        ("tree train.csv -t species --max-depth 1", ["Depth 1, 2 leaves"]),
    ],
)
def test_each_plot_says_what_it_shows(nearwood, models, tmp_path, line, words):
    assert nearwood(f"plot {line} -o plot.svg")[:2] == (0, "")
    picture = (tmp_path / "plot.svg").read_text()
    assert [text for text in words if text not in picture] == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tune absent.csv -o a.jpg", ".pdf, .png or .svg"),
        ("tune train.csv -t species", "-o"),
        ("learning train.csv -t species -k 1,x -o a.png", "whole number"),
        ("learning train.csv -t species -k 1,auto -o a.png", "either auto or numbers"),
        ("learning train.csv -t species -k 500 -o a.png", "k is 500"),
        ("roc tree.nw -o a.png", "name a file of labelled rows"),
        ("roc tree.nw test.csv -k 3 -o a.png", "already fitted"),
        ("roc tree.nw test.csv --positive Emperor -o a.png", "no class 'Emperor'"),
        ("surface train.csv -t species -o a.png", "--columns X,Y"),
        ("surface train.csv -t species --columns sex,height -o a.png", "no column 'height'"),
        ("tree condensed.nw -o a.png", "not a tree"),
        ("tree train.csv -t species --model knn -o a.png", "no tree to draw"),
    ],
)
def test_mistakes(refusal, models, tmp_path, line, message):
    assert message in refusal(f"plot {line}")
    assert not list(tmp_path.glob("a.*"))
