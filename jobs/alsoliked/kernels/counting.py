"""Rows of the co-occurrence matrix, one at a time, each cut to its strongest cells as soon as it is complete."""

from typing import NamedTuple

import numpy as np

from alsoliked.kernels import bitsets
from alsoliked.kernels.bitsets import Bitsets
from alsoliked.kernels.compiler import Array, add_products, grid_for, inline, kernel, prefetch
from alsoliked.kernels.rows import Rows, frozen
from alsoliked.kernels.selection import EMPTY, cut, lower_bound, sort_key


class Voters(NamedTuple):
    """All histories, as they count: a user adds weight * value * value to the cell of each pair of their items."""

    histories: Rows
    """Sorted by item. With no values, every value is 1."""
    weights: Array
    bitsets: Bitsets
    """Empty unless all weights and values are 1."""
    largest_value: float


class Scratch(NamedTuple):
    counts: Array
    nibbles: Array
    octets: Array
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
        np.zeros(width + 64 * bitsets.STEP),
        *(np.zeros(lanes * bitsets.LANE, np.uint64) for lanes in (4, 8)),
        *(np.empty(width + 1, kind) for kind in (np.int32, np.uint32, np.float64, np.int32)),
    )
    _count_rows(voters, holders, first, *frozen(reach, scale, id_rank), keep, diagonal, scratch, rows)
    return Rows(rows.offsets, rows.items[: rows.offsets[-1]], rows.values[: rows.offsets[-1]])


@kernel
def _count_rows(
    voters: Voters,
    holders: Rows,
    first: int,
    reach: Array,
    scale: Array,
    id_rank: Array,
    keep: int,
    diagonal: bool,
    scratch: Scratch,
    rows: Rows,
) -> None:
    counts, _, _, keys, items, values, ties = scratch
    for row in range(len(reach)):
        start, stop = holders.offsets[row], holders.offsets[row + 1]
        # A light row lists the cells that it touches. For a heavy one it is quicker to look at them all.
        light = 8 * reach[row] < len(scale)
        if not light and len(voters.bitsets.words):
            _add_bitsets(voters, holders.items[start:stop], scratch)
        else:
            cells = _add_histories(voters, holders, start, stop, light, scratch)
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
    floor = lower_bound(keys[:width], keep, maxima)
    listed = np.uint64(0)
    for item in range(width):
        if keys[item] >= floor:
            items[listed] = item
            listed += np.uint64(1)
    return int(np.int64(listed))


@kernel
def _collect(counts: Array, scale: Array, items: Array, keys: Array, values: Array) -> None:
    """Take the listed cells out of `counts`. One that is listed twice is empty the second time."""
    for index in range(len(items)):
        item = items[index]
        values[index], counts[item] = counts[item], 0
        keys[index] = sort_key(values[index] * scale[item])
    for index in range(len(items)):
        keys[index] = _unless_empty(keys[index], values[index])


@inline
def _unless_empty(key: np.int32, count: float) -> np.int32:
    return np.int32(key | (EMPTY if count == 0 else 0))  # An empty cell's key is 0 until now.


@kernel
def _add_histories(
    voters: Voters, holders: Rows, start: int, stop: int, light: bool, scratch: Scratch
) -> int:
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
            _add_to_each(counts, history, weight)
    return int(np.int64(listed))


@kernel
def _add_bitsets(voters: Voters, users: Array, scratch: Scratch) -> None:
    offsets, items, _ = voters.histories
    starts, words, _ = voters.bitsets
    last, nibble_width, octet_width = len(users) - 1, 0, 0
    for index, user in enumerate(users):
        later, soon = users[min(index + 8, last)], users[min(index + 3, last)]
        prefetch(starts, 2 * later)
        prefetch(offsets, later + 1)
        prefetch(items, starts[soon, 1])
        for line in range(starts[soon, 0], starts[soon + 1, 0], 8):
            prefetch(words, line)

        own = words[starts[user, 0] : starts[user + 1, 0]]
        bitsets.add_bits(own, scratch.nibbles)
        _add_to_each(scratch.counts, items[starts[user, 1] : offsets[user + 1]], 1.0)
        nibble_width = max(nibble_width, len(own))
        if index % 15 == 14 or index == last:
            bitsets.spill_nibbles(scratch.nibbles, scratch.octets, nibble_width)
            nibble_width, octet_width = 0, max(octet_width, nibble_width)
        if index % 255 == 254 or index == last:
            bitsets.spill_octets(scratch.octets, scratch.counts, octet_width)
            octet_width = 0


@inline
def _add_to_each(counts: Array, items: Array, weight: float) -> None:
    for index in range(len(items)):
        counts[items[index]] += weight
