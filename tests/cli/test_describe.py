import json

import pytest

PLOTS = ["column_histograms", "histogram", "least_correlated", "lines", "most_correlated", "row_boxes"]


def test_the_text_names_the_extremes_and_counts_the_categories(nearwood, penguins):
    status, out, _ = nearwood("describe train.csv")
    assert status == 0
    assert out.startswith("172 rows, 8 columns\n")
    assert "flipper_length_mm and body_mass_g (r = 0.8" in out
    assert "Adelie (76), Gentoo (62), Chinstrap (34)" in out


def test_json_and_the_six_plots(nearwood, tmp_path):
    (tmp_path / "a.csv").write_text("a,b,c\n1.5,2,3\n2.5,,1\n4,8,1\n8,16,2\n")
    summary = json.loads(nearwood("describe a.csv --json --plots new/plots --format svg").out)
    assert (summary["columns"][0]["mean"], summary["columns"][1]["gaps"], summary["overall"]["max"]) == (4, 1, 16)
    assert sorted(path.name for path in (tmp_path / "new/plots").iterdir()) == [f"{name}.svg" for name in PLOTS]


def test_a_table_of_words_is_described_without_plots(nearwood, tmp_path):
    (tmp_path / "a.csv").write_text("wood,finish\noak,matt\noak,gloss\nelm,matt\n")
    status, out, err = nearwood("describe a.csv --plots plots")
    assert (status, "oak (2), elm (1)" in out, "No plots" in err) == (0, True, True)


def test_a_row_counter_is_named_and_kept_out_of_the_statistics(nearwood, tmp_path):
    rows = [f"{row},person {row},7,{row % 5}" for row in range(1, 101)]
    (tmp_path / "a.csv").write_text("\n".join(["id,name,same,score", *rows]))
    summary = json.loads(nearwood("describe a.csv --json").out)
    assert [column["name"] for column in summary["columns"]] == ["same", "score"]
    assert (list(summary["set_aside"]), summary["overall"]["max"]) == (["id", "name"], 7)
    assert json.loads(nearwood("describe a.csv --json --numeric id").out)["overall"]["max"] == 100


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("describe train.csv --plots test.csv", "cannot make the folder test.csv"),
        ("describe train.csv --format pdf", "add --plots"),
        ("describe train.csv -o train.csv", "also an input"),
    ],
)
def test_mistakes(refusal, penguins, line, message):
    assert message in refusal(line)
