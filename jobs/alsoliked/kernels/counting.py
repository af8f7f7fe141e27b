"""Rows of the co-occurrence matrix, one at a time, each cut to its strongest cells as soon as it is complete."""

from typing import NamedTuple

import numpy as np

from alsoliked.kernels.compiler import Array, add_products, grid_for, inline, kernel, prefetch
from alsoliked.kernels.heads import Counters, Heads, count_heads
from alsoliked.kernels.rows import Rows, frozen
from alsoliked.kernels.selection import EMPTY, cut, lower_bound, reaching, sort_key


class Voters(NamedTuple):
    """All histories, as they count: a user adds weight * value * value to the cell of each pair of their items."""

    histories: Rows
    """Sorted by item. With no values, every value is 1."""
    weights: Array
    heads: Heads
    largest_value: float


class Scratch(NamedTuple):
    counts: Array
    counters: Counters
    keys: Array
    items: Array
    values: Array
    ties: Array


def count_rows(
    voters: Voters,
    holders: Rows,
    first: int,
    reach: Array,
    scale: Array,
    keep: int,
    id_rank: Array,
    diagonal: bool,
) -> Rows:
    """The rows of the items from `first` on, each cut to the `keep` largest of count * scale[item].

    For each of those items, `holders` has its users, and `reach` the sum of their histories' lengths.
    """
    width, keep = len(scale), min(keep, len(scale))
    bound = int(np.minimum(reach, keep).sum())
    rows = Rows(
        np.zeros(len(reach) + 1, np.int64), np.empty(bound, voters.histories.items.dtype), np.empty(bound)
    )
    scratch = Scratch(
        np.zeros(width),
        Counters.empty(len(reach), width),
        *(np.empty(width + 1, kind) for kind in (np.int32, np.uint32, np.float64, np.int32)),
    )
    # A light row lists the cells that it touches. For a heavy one it is quicker to look at them all.
    is_light = 8 * reach < width
    _count_rows(voters, holders, first, *frozen(is_light, scale, id_rank), keep, diagonal, scratch, rows)
    return Rows(rows.offsets, rows.items[: rows.offsets[-1]], rows.values[: rows.offsets[-1]])


@kernel
def _count_rows(
    voters: Voters,
    holders: Rows,
    first: int,
    is_light: Array,
    scale: Array,
    id_rank: Array,
    keep: int,
    diagonal: bool,
    scratch: Scratch,
    rows: Rows,
) -> None:
    counts, counters, keys, items, values, ties = scratch
    for row, light in enumerate(is_light):
        if not light and len(voters.heads.words):
            count_heads(voters.heads, holders, is_light, row, counters, counts)
        else:
            cells = _add_histories(voters, holders, row, light, scratch)
        if not diagonal:
            counts[first + row] = 0
        if not light:
            cells = _list_contenders(counts, scale, keep, keys, ties, items)
        _collect(counts, scale, items[:cells], keys, values)
        if not light:
            counts[:] = 0
        if cells > keep:
            cells = cut(keys[:cells], items, values, keep, id_rank, ties)

        filled = rows.offsets[row]
        for index in range(cells):
            if values[index] != 0:
                rows.items[filled], rows.values[filled] = items[index], values[index]
                filled += 1
        rows.offsets[row + 1] = filled


@kernel
def _list_contenders(counts: Array, scale: Array, keep: int, keys: Array, maxima: Array, items: Array) -> int:
    """The cells that may make the cut."""
    width = len(scale)
    for item in range(width):
        keys[item] = _unless_empty(sort_key(counts[item] * scale[item]), counts[item])
    return reaching(keys[:width], lower_bound(keys[:width], keep, maxima), items)


@kernel
def _collect(counts: Array, scale: Array, items: Array, keys: Array, values: Array) -> None:
    """Take the listed cells out of `counts`. One that is listed twice is empty the second time."""
    strengths = keys.view(np.float32)
    for index in range(len(items)):
        item = items[index]
        count, counts[item] = counts[item], 0
        values[index], strengths[index] = count, count * scale[item]
    for index in range(len(items)):
        keys[index] = _unless_empty(sort_key(np.int32(keys[index]).view(np.float32)), values[index])


@inline
def _unless_empty(key: np.int32, count: float) -> np.int32:
    return np.int32(key | (EMPTY if count == 0 else 0))  # An empty cell's key is 0 until now.


@kernel
def _add_histories(voters: Voters, holders: Rows, row: int, light: bool, scratch: Scratch) -> int:
    start, stop = holders.offsets[row], holders.offsets[row + 1]
    offsets, items, values = voters.histories
    counts, touched, buffer = scratch.counts, scratch.items, scratch.values
    users, rated, listed = holders.items, len(values) > 0, np.uint64(0)
    largest = 0.0 if rated else 1.0
    for own_value in holders.values[start:stop]:
        largest = max(largest, abs(own_value))
    grid = grid_for((stop - start) * largest * voters.largest_value)
    for holder in range(start, stop):
        later = users[min(holder + 12, len(users) - 1)]
        prefetch(offsets, later)
        prefetch(voters.weights, later)
        soon = offsets[users[min(holder + 6, len(users) - 1)]]
        prefetch(items, soon)
        prefetch(items, soon + 16)
        prefetch(values, soon)

        user = users[holder]
        history = items[offsets[user] : offsets[user + 1]]
        weight = voters.weights[user]
        for index in range(len(history) if light else 0):
            touched[listed + np.uint64(index)] = history[index]
        listed += np.uint64(len(history))
        if rated:
            factor = weight * holders.values[holder]
            add_products(counts, history, values[offsets[user] :], factor, grid, buffer)
        else:
            for index in range(len(history)):
                counts[history[index]] += weight
    return int(np.int64(listed))
