"""Which splits a tree keeps: by minimal cost-complexity pruning (Breiman and others, 1984), or by a budget of leaves.

In the first, a tree costs its impurity plus alpha for each leaf.
"""

import heapq

import numpy as np

from nearwood.tree.nodes import Tree


def pruned(tree: Tree, criterion: str, alpha: float) -> Tree:
    """The smallest of the cheapest subtrees. Alpha 0 prunes nothing."""
    return tree.collapsed(_weakest_links(tree, criterion)[0] <= alpha) if alpha > 0 else tree


def pruning_path(tree: Tree, criterion: str) -> tuple[np.ndarray, np.ndarray]:
    """The alphas at which the tree shrinks, from 0, and the total impurity of its leaves at each."""
    links = np.array(sorted(_weakest_links(tree, criterion)[1], reverse=True)).reshape(-1, 3)
    whole = tree.impurities(criterion)[tree.is_leaf].sum()
    return np.append(0, -links[:, 0]), whole + np.append(0, np.cumsum(links[:, 1]))


def _weakest_links(tree: Tree, criterion: str) -> tuple[np.ndarray, list[tuple[float, float, int]]]:
    """The alpha at which each node gives up its subtree, and the root's (-alpha, impurity gained, leaves lost) steps.

    From the bottom up, a node absorbs those of its descendants' steps that would come later than its own.
    """
    impurities, lefts = tree.impurities(criterion).tolist(), tree.branches.lefts.tolist()
    alphas = np.zeros(len(tree))
    steps: dict[int, list[tuple[float, float, int]]] = {}
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        left = lefts[node]
        fewer, heap = sorted((steps.pop(left, []), steps.pop(left + 1, [])), key=len)
        for step in fewer:
            heapq.heappush(heap, step)
        gain, leaves = max(0.0, impurities[node] - impurities[left] - impurities[left + 1]), 1
        while heap and -heap[0][0] >= gain / leaves:
            _, more_gain, more_leaves = heapq.heappop(heap)
            gain, leaves = gain + more_gain, leaves + more_leaves
        alphas[node] = gain / leaves
        heapq.heappush(heap, (-gain / leaves, gain, leaves))
        steps[node] = heap
    return alphas, steps.get(0, [])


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
