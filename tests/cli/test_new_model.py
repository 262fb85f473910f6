"""A model that is added in a module of its own and in the registry works in every command."""

import json
import sys
from dataclasses import dataclass

import numpy as np
import pytest

from nearwood.model import Model, State, checked_array, pooled_path
from nearwood.registry import KINDS, SETTINGS, Kind, Parameter, Setting
from nearwood.table.holdout import out_of_fold

BINS = Parameter("bins", "bins", "Bins of the first column", 1)
BINNED = Kind("binned", "binned.BinnedModel", "Binned", "Bins", BINS, (), "always", complexity=0, colour=4)


@dataclass(eq=False)
class BinnedModel(Model):
    """The usual target in each of some equally full bins of the first column."""

    kind = BINNED
    class_weights = None
    title = description = "bins"

    schema: object
    target: object
    edges: np.ndarray
    sums: np.ndarray
    examples: object = None

    @classmethod
    def fit(cls, examples, *, bins=2, n_jobs=None):
        cells = examples.table.numbers[:, 0]
        edges = np.quantile(cells, np.arange(1, bins) / bins)
        sums = examples.target.sums(edges.searchsorted(cells), bins) + examples.target_sums() / len(examples)
        return cls(examples.schema, examples.blank_target, edges, sums, examples)

    def predict(self, table, n_jobs=None, detailed=False):
        return self.target.estimate(self.sums[self.edges.searchsorted(table.numbers[:, 0])], detailed)

    @classmethod
    def path(cls, examples, splits, sweep, /, **settings):
        def losses(training, scored):
            models = [cls.fit(training, bins=bins) for bins in range(1, (sweep.largest or 8) + 1)]
            return np.array([[loss(model, *side) for model in models] for side in scored])

        def loss(model, rows, weights):
            return sweep.score.losses(rows.target, model.predict(rows.table, detailed=True)) @ weights

        return pooled_path(splits, None, None, sweep.with_training, losses)

    def held_out_predictions(self, threads):
        rows, prediction = out_of_fold(
            self.examples.splits(), lambda own, out: self.fit(own, bins=self.setting).predict(out, detailed=True)
        )
        return self.examples.target[rows], prediction

    def explain(self, query, prediction, n_jobs):
        return {}

    def likely_reasons(self, table, usual):
        return np.ones(table.shape)

    @property
    def setting(self):
        return len(self.sums)

    @property
    def size(self):
        return len(self.sums), "bin"

    @property
    def training_mean(self):
        return float(self.target.estimate(self.sums.sum(axis=0, keepdims=True), False).values[0])

    def state(self, threads=1):
        return State({}, {"edges": self.edges, "sums": self.sums})

    @classmethod
    def from_state(cls, schema, target, state):
        edges = checked_array(state, "edges", np.float64, (None,))
        return cls(schema, target, edges, checked_array(state, "sums", np.float64, (len(edges) + 1, None)))


@pytest.fixture(params=["side", "height"])
def target(request, monkeypatch, tmp_path):
    """Registers the model, and writes a table whose class and number both step in the middle of `x`."""
    monkeypatch.setitem(sys.modules, "binned", type(sys)("binned"))
    sys.modules["binned"].BinnedModel = BinnedModel
    monkeypatch.setitem(KINDS, BINNED.name, BINNED)
    monkeypatch.setitem(SETTINGS, BINS.name, Setting("--bins", 1, "how many"))
    values = (
        ["left"] * 100 + ["right"] * 100
        if request.param == "side"
        else np.linspace(0, 0.5, 200) + np.repeat([0, 50], 100)
    )
    rows = [f"{x / 7},{x * 37 % 11},{values[x]}" for x in np.random.default_rng(0).permutation(200)]
    (tmp_path / "steps.csv").write_text("\n".join([f"x,noise,{request.param}", *rows]))
    (tmp_path / "new.csv").write_text("x,noise\n1,3\n25,3\n")
    return request.param


def test_it_is_fitted_saved_applied_scored_and_explained(nearwood, target):
    assert nearwood(f"fit steps.csv -t {target} --bins 2 -o model.nw").status == 0
    more = "--proba" if target == "side" else "--interval 0.9"
    lines = nearwood(f"predict model.nw new.csv --reasons 1 {more}").out.splitlines()[1:]
    predicted = [line.split(",")[0] for line in lines]
    scores = json.loads(nearwood("evaluate model.nw steps.csv --json").out)
    if target == "side":
        assert (predicted, scores["accuracy"]) == (["left", "right"], 1)
    else:
        assert (list(map(float, predicted)), scores["r2"]) == (
            pytest.approx([0, 50], abs=1),
            pytest.approx(1, abs=0.01),
        )
    assert "x = 1" in lines[0]
    assert json.loads(nearwood("explain model.nw new.csv --row 1 --json").out)["reasons"][0]["column"] == "x"
    text = nearwood("explain model.nw new.csv --row 1").out
    assert text.startswith("Row 1: ") and "vote" not in text


def test_it_is_tuned_drawn_and_compared(nearwood, target, tmp_path):
    tuning = json.loads(nearwood(f"tune steps.csv -t {target} --bins 3 --json").out)
    assert (tuning["model"], tuning["best"], len(tuning["scores"])) == ("binned", 2, 3)
    for plot in ("tune", "learning", "surface", "roc" if target == "side" else "predicted"):
        assert nearwood(f"plot {plot} steps.csv -t {target} --model binned -o {plot}.svg").status == 0
    report = json.loads(nearwood(f"report steps.csv -t {target} --json").out)
    [own] = [model for model in report["models"] if model["name"] == "binned"]
    assert nearwood(own["command"].removeprefix("nearwood ")).status == 0
    assert "Bins of the first column" in (tmp_path / "report.html").read_text()
