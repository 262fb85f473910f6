"""Which splits a budget of leaves buys, when the tree is grown a depth at a time."""

import heapq

import numpy as np


def best_first_turns(lefts: np.ndarray, gains: np.ndarray, splits: int) -> np.ndarray:
    """When each node would be split if the leaf that gains most always went next. Infinite past so many `splits`.

    Deeper nodes that are found later can only put a node's turn off, so one that has missed out never gets one.
    """
    turns, children, own = np.full(len(lefts), np.inf), lefts.tolist(), gains.tolist()
    waiting = [(-own[0], 0)] if children[0] else []
    for turn in range(min(splits, len(children))):
        if not waiting:
            break
        turns[node := heapq.heappop(waiting)[1]] = turn
        for child in (children[node], children[node] + 1):
            if children[child]:
                heapq.heappush(waiting, (-own[child], child))
    return turns
