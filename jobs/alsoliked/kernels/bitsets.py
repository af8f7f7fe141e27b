"""The dense start of each history, as bits.

Items are numbered by popularity, so a long history holds a large share of the first few thousand. Adding those
up as bits counts 64 items an instruction rather than one. A word is added to four words of 4-bit counters, which
spill into 8-bit counters every 15 users, which spill into the row's counts every 255.
"""

from typing import NamedTuple

import numpy as np

from alsoliked.kernels.compiler import Array, inline, kernel
from alsoliked.kernels.rows import Rows, frozen

STEP = 16
"""Bitsets grow by this many words, which the vectorised loop takes without a remainder."""
STEP_BYTES = 8 * STEP
MAX_WORDS = 512
LANE = MAX_WORDS + 8
"""The distance between lanes of counters: a constant, so that the compiler can see they do not overlap."""
STEP_COST = 8
"""Adding one step of a bitset takes about as long as this many single updates."""


class Bitsets(NamedTuple):
    starts: Array
    """For each user, and one past the last: where their words begin, and where their other items do."""
    words: Array
    order: Array
    """The users by the size of their bitsets. Taken in this order, they spill less and loops are predictable."""


def pack(histories: Rows, max_bytes: float) -> Bitsets:
    """Give each user the bitset that saves most work, or shorter ones where memory is short."""
    starts, step_cost = np.zeros((histories.height + 1, 2), np.int64), STEP_COST
    starts[:, 1] = histories.offsets
    arrays = frozen(histories.offsets, histories.items)
    while max_bytes and _measure(*arrays, step_cost, starts) * 8 > max_bytes:
        step_cost += step_cost // 2
    words = np.zeros(starts[-1, 0], np.uint64)
    _pack(*arrays, starts, words)
    order = np.argsort(np.diff(starts[:, 0]).astype(np.uint16), kind="stable").astype(np.uint32)
    return Bitsets(*frozen(starts, words, order))


@kernel
def _measure(offsets: Array, items: Array, step_cost: int, starts: Array) -> int:
    for user in range(len(offsets) - 1):
        best_saving, best_steps, covered = 0, 0, 0
        for index, item in enumerate(items[offsets[user] : offsets[user + 1]]):
            steps = item // (64 * STEP) + 1
            saving = index + 1 - steps * step_cost
            if saving > best_saving and steps * STEP <= MAX_WORDS:
                best_saving, best_steps, covered = saving, steps, index + 1
        starts[user + 1, 0] = starts[user, 0] + best_steps * STEP
        starts[user, 1] = offsets[user] + covered
    total: int = starts[-1, 0]
    return total


@kernel
def _pack(offsets: Array, items: Array, starts: Array, words: Array) -> None:
    """Within a step, neighbouring items take the same bit of neighbouring bytes, so their counters are in order."""
    for user in range(len(offsets) - 1):
        own = words[starts[user, 0] :].view(np.uint8)
        for item in items[offsets[user] : starts[user, 1]]:
            step, place = divmod(item, 8 * STEP_BYTES)
            own[step * STEP_BYTES + place % STEP_BYTES] |= 1 << (place // STEP_BYTES)


@inline
def add_bits(words: Array, nibbles: Array) -> None:
    ones = np.uint64(0x1111111111111111)
    for index in range(len(words)):
        word = words[index]
        for lane in range(4):
            nibbles[np.uint64(lane * LANE + index)] += (word >> np.uint64(lane)) & ones


@inline
def spill_nibbles(nibbles: Array, octets: Array, width: int) -> None:
    low = np.uint64(0x0F0F0F0F0F0F0F0F)
    for lane in range(4):
        for index in range(width):
            at = np.uint64(lane * LANE + index)
            counters, nibbles[at] = nibbles[at], 0
            octets[at] += counters & low
            octets[at + np.uint64(4 * LANE)] += (counters >> np.uint64(4)) & low


@inline
def spill_octets(octets: Array, counts: Array, width: int) -> None:
    """`counts` must reach to the end of the last step."""
    counters = octets.view(np.uint8)
    for step in range(width // STEP):
        for lane in range(8):
            start = 8 * lane * LANE + step * STEP_BYTES
            source, target = counters[start : start + STEP_BYTES], counts[(8 * step + lane) * STEP_BYTES :]
            for index in range(len(source)):
                target[index] += np.int32(source[index])
    for lane in range(8):
        octets[lane * LANE : lane * LANE + width] = 0
