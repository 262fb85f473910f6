"""A fitted model in one line."""

from typing import Any

from nearwood.presentation.terminal import counted, percent

_COLUMNS_NAMED = 3


def model_text(model: Any) -> str:
    if model.kind == "tree":
        leaves = int(model.tree.is_leaf.sum())
        size = "1 leaf" if leaves == 1 else f"{leaves:,} leaves"
        return f"tree of depth {model.tree.depth} with {size}, by {model.settings.criterion}."
    vote = f"k = {model.k}, {model.voting.weights} votes"
    if model.kind != "auto":
        scale = f"{model.scale} scale" if model.scale else "unscaled"
        rows = f"{counted(len(model.searcher), 'row')}{' kept' if model.kind == 'condensed' else ''}"
        return f"{model.kind}, {vote}, {model.distance.metric} distance, {scale}, {rows}."
    if not model.learned:
        return f"auto, {vote}, the plain distance (a learned one did no better)."
    shares = sorted(zip(model.schema.names, model.importances().tolist(), strict=True), key=lambda pair: -pair[1])
    leaders = ", ".join(f"{name} {percent(share, 0)}" for name, share in shares[:_COLUMNS_NAMED] if share)
    return f"auto, {vote}, a learned distance led by {leaders}."
