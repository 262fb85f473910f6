import inspect
import shlex
from dataclasses import asdict

import numpy as np
import pytest

from nearwood import InputError
from nearwood.cli.model_options import chosen_model
from nearwood.cli.parser import parse
from nearwood.neighbors.vote import Voting
from nearwood.registry import KINDS, SETTINGS
from nearwood.table.frames import as_labels
from nearwood.tree.settings import TreeSettings


def chosen(options, classes=None):
    kind, settings = chosen_model(
        parse(["fit", "a", "-o", "m", *shlex.split(options)]), None if classes is None else as_labels(classes)
    )
    assert settings.pop("n_jobs") is None
    return kind.name, settings


@pytest.mark.parametrize(
    ("options", "kind", "settings"),
    [
        ("", "auto", {}),
        ("--class-weight balanced", "auto", {"class_weight": "balanced"}),
        ("--model auto -k auto", "auto", {"n_neighbors": "auto"}),
        ("--model auto -k 7", "auto", {"n_neighbors": 7}),
        ("-k 7", "knn", {"n_neighbors": 7}),
        ("-k auto", "knn", {"n_neighbors": "auto"}),
        ("--metric Euclidean --scale none", "knn", {"metric": "euclidean", "scale": None}),
        ("-k 3 --method one-pass", "condensed", {"n_neighbors": 3, "method": "one_pass"}),
        ("--max-depth 0", "tree", {"max_depth": 0}),
        (
            "--class-weight '>=50K=2, a,b=.5' --ccp-alpha 0",
            "tree",
            {"class_weight": {">=50K": 2, "a,b": 0.5}, "ccp_alpha": 0},
        ),
    ],
)
def test_options_imply_their_model(options, kind, settings):
    assert chosen(options) == (kind, settings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-k 3 --max-depth 2", "--max-depth is for --model tree and does not go with -k"),
        (
            "--model tree --metric manhattan",
            "--metric is for --model knn or condensed and does not go with --model tree",
        ),
        ("--model auto --weights uniform", "--weights is for --model knn"),
        ("--class-weight balanced --method one_pass", "does not go with --class-weight"),
        ("--model condensed -k auto", "nearwood tune --model condensed"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        chosen(options)


def test_class_weights_find_their_classes_or_are_refused():
    assert chosen("--class-weight 1=3", np.array([0, 1]))[1] == {"class_weight": {1: 3}}
    with pytest.raises(InputError, match="names 'c', but the classes are 'a', 'b'"):
        chosen("--class-weight a=1,b=2,c=3", np.array(["a", "b"]))


@pytest.mark.parametrize("kind", KINDS)
def test_each_model_takes_the_options_said_to_be_its_own_with_the_stated_defaults(kind):
    defaults = {name: each.default for name, each in inspect.signature(KINDS[kind].model.fit).parameters.items()}
    defaults |= {"tree": asdict(TreeSettings()), "knn": asdict(Voting())}.get(kind, {})
    own = (KINDS[kind].parameter.name, *KINDS[kind].settings)
    for name, option in SETTINGS.items():
        assert (name in defaults) == (name in own), name
        if name in own and isinstance(option.values, tuple):
            assert option.values[0] == defaults[name]
