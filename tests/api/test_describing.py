import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import nearwood as nw
from nearwood.render.plots.figure_files import plot_bytes

pytestmark = pytest.mark.filterwarnings("error")

OF_COLUMNS = [nw.plot_lines, nw.plot_row_boxes, nw.plot_histogram, nw.plot_column_histograms]
PAIRS = [nw.plot_most_correlated, nw.plot_least_correlated]
RNG = np.random.default_rng(0)
AWKWARD = {
    "one cell": [[5.0]],
    "constant, empty and sparse": [[0, None, 1], [0, None, None], [0, None, 2.5]],
    "the ends of float64": [[-1.7e308, 5e-324], [1.7e308, 0], [1, 1e-320]],
    "a rounding error apart": [[1e18, -1], [1e18 + 128, 3], [1e18, 0]],
}


def texts(ax):
    return [text.get_text() for text in ax.texts]


@pytest.mark.parametrize("plot", OF_COLUMNS + PAIRS)
def test_one_wild_value_is_left_out_and_mentioned(plot):
    X = 1 + RNG.normal(size=(10, 2)) / 10
    X[3, 0] = 1e18
    given = Figure().add_subplot()
    assert plot(X, ax=given) is given
    assert max(*given.get_xlim(), *given.get_ylim()) < 30
    assert texts(given)[-1].endswith("1 far-out value not shown")
    assert given.get_xlabel() and given.get_ylabel()


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("plot", OF_COLUMNS)
def test_awkward_tables_get_finite_axes(plot, name):
    ax = plot(np.array(AWKWARD[name], float))
    ax.figure.draw_without_rendering()
    assert np.isfinite([*ax.get_xlim(), *ax.get_ylim()]).all()


@pytest.mark.parametrize("shape", [(60_000, 2), (30, 500)])
def test_large_tables_make_small_pictures(shape):
    X = RNG.normal(size=shape)
    for plot in [*OF_COLUMNS, nw.plot_most_correlated]:
        assert len(plot_bytes(plot(X), "svg", 60)) < 400_000


def test_the_plots_hold_the_tables_numbers():
    X = pd.DataFrame({"a": [1, 2, 3, 4], "b": [2, 4, 6, 9], "c": [3, 1, 1, 3], "wood": list("wxyz")})
    assert [line.get_ydata().tolist() for line in nw.plot_lines(X).lines] == X[["a", "b", "c"]].T.to_numpy().tolist()
    assert [bar.get_height() for bar in nw.plot_histogram(X).patches] == [5, 5, 1, 0, 1]
    most, least = (plot(X) for plot in PAIRS)
    assert most.collections[0].get_offsets().tolist() == X[["a", "b"]].to_numpy().tolist()
    assert (least.get_xlabel(), least.get_ylabel()) == ("a", "c")


def test_names_stay_text():
    names = ["_hidden", r"$\oops$", "a\nb", "数量", f"{'x' * 50}1{'x' * 50}", f"{'x' * 50}2{'x' * 50}"]
    ax = nw.plot_lines(pd.DataFrame(RNG.normal(size=(5, 6)), columns=names))
    ax.figure.draw_without_rendering()
    shown = [text.get_text() for text in ax.get_legend().get_texts()]
    assert shown[:3] == ["_hidden", r"\$\oops\$", r"a\nb"]
    assert len(set(shown)) == 6
    assert max(map(len, shown)) < 40


def test_tables_with_nothing_to_plot_say_so():
    with pytest.raises(nw.InputError, match="no column holds numbers"):
        nw.plot_lines([["oak"], ["elm"]])
    with pytest.raises(nw.InputError, match="two numeric columns"):
        nw.plot_most_correlated([[1, 5], [2, 5], [3, 5]])
