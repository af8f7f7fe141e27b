"""Adding up products into scores, and keeping each user's best with their reasons.

A user's products are walked twice. The first walk adds them up. The second clears the sums again, and on the
way offers each to a shortlist and tells the shortlisted items which history item gave them what.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from alsoliked.kernels.compiler import Array, add_products, grid_for, inline, kernel, prefetch, snap
from alsoliked.kernels.eligibility import Eligibility, enter, leave, note_listed, permits
from alsoliked.kernels.lists import NO_REASON, REASONS, Lists
from alsoliked.kernels.rows import Rows, frozen
from alsoliked.kernels.selection import threshold

SMALLEST_SCORE = 1e-300
SCOUTED_CANDIDATES = 1000
UNLISTED = -1


class Scoring(IntEnum):
    SUM = 0
    """The sum of the products, where it is above zero."""
    AVERAGE = 1
    """That sum over the sum of the weights' sizes, where at least two history items contribute."""
    OFFSET_SUM = 2
    """That sum plus the user's offset, for every item in the catalogue."""


class Products(NamedTuple):
    """Each term of a user stands for the products of its factor with one row of weights."""

    terms: Rows
    """For each user: which rows, and their factors."""
    sources: Array
    """The history item behind each term."""
    rows: Rows
    masses: Array
    """What each entry of `rows` adds to the divisor of an average."""
    bounds: Array
    """No sum of a user's goes beyond this."""
    offsets: Array


class Tally(NamedTuple):
    """Working space, with a place for each item of the catalogue."""

    sums: Array
    divisors: Array
    buffer: Array
    hits: Array


def _tally(width: int) -> Tally:
    return Tally(np.zeros(width), np.zeros((width, 2)), np.empty(width), np.empty(width + 1, np.uint32))


class Shortlist(NamedTuple):
    """The best candidates so far. Each has a slot; `ranking` holds the slots, best first."""

    slots: Array
    """For each item of the catalogue."""
    ranking: Array
    items: Array
    scores: Array
    reasons: Array
    gifts: Array
    """What each reason gave."""
    maxima: Array
    id_rank: Array


def best_items(products: Products, scoring: Scoring, rules: Eligibility, id_rank: Array, top: int) -> Lists:
    lists, width = Lists.empty(products.terms.height, top), len(id_rank)
    shortlist = Shortlist(
        slots=np.full(width, UNLISTED, np.int16),
        ranking=np.zeros(top, np.int16),
        items=np.zeros(top, np.int32),
        scores=np.zeros(top),
        reasons=np.zeros((top, REASONS), np.int32),
        gifts=np.zeros((top, REASONS)),
        maxima=np.zeros(1 << (4 * top).bit_length(), np.float32),
        id_rank=frozen(id_rank)[0],
    )
    _best_items(products, int(scoring), rules, _tally(width), shortlist, lists)
    return lists


def all_scores(products: Products, scoring: Scoring, user: int, width: int) -> Array:
    """One user's score for every item, seen or not."""
    _add_up(products, user, int(scoring), tally := _tally(width))
    return tally.sums + float(products.offsets[user])


@kernel
def _best_items(
    products: Products,
    scoring: int,
    rules: Eligibility,
    tally: Tally,
    best: Shortlist,
    lists: Lists,
) -> None:
    top, sums = len(best.ranking), tally.sums
    for user in range(len(lists.sizes)):
        enter(rules, user)
        size, passed_over = 0, True
        while passed_over and size < top:  # Only a category that fills up makes for another round.
            _add_up(products, user, scoring, tally)
            found = _shortlist(products, user, scoring == Scoring.OFFSET_SUM.value, rules, tally, best)
            passed_over = False
            for slot in best.ranking[:found]:
                item = best.items[slot]
                sums[item], best.slots[item] = 0, UNLISTED
                if size == top or not permits(rules, item):
                    passed_over = True
                    continue
                note_listed(rules, item)
                lists.items[user, size], lists.scores[user, size] = (
                    item,
                    best.scores[slot] + products.offsets[user],
                )
                for place in range(REASONS):
                    lists.reasons[user, size, place] = best.reasons[slot, place]
                size += 1
        leave(rules, user, lists.items[user, :size])
        lists.sizes[user] = size


@kernel
def _add_up(products: Products, user: int, scoring: int, tally: Tally) -> None:
    sums, divisors = tally.sums, tally.divisors
    terms, (offsets, all_items, all_weights) = products.terms, products.rows
    grid, last = grid_for(products.bounds[user]), len(terms.items) - 1
    own = range(terms.offsets[user], terms.offsets[user + 1])
    for term in own:
        prefetch(offsets, terms.items[min(term + 4, last)])
        soon = offsets[terms.items[min(term + 2, last)]]
        for line in range(soon, soon + 112, 16):
            prefetch(all_items, line)
            prefetch(all_weights, line)

        start, stop = offsets[terms.items[term]], offsets[terms.items[term] + 1]
        items, weights, factor = all_items[start:stop], all_weights[start:stop], terms.values[term]
        add_products(sums, items, weights, factor, grid, tally.buffer)
        for index in range(len(items) if scoring == Scoring.AVERAGE.value else 0):
            divisors[items[index], 0] += snap(abs(products.masses[start + index]), grid)
            divisors[items[index], 1] += 1
    if scoring == Scoring.AVERAGE.value:
        for term in own:
            for item in all_items[offsets[terms.items[term]] : offsets[terms.items[term] + 1]]:
                mass, contributors = divisors[item, 0], divisors[item, 1]
                if contributors:
                    sums[item] = np.float32(sums[item] / mass) if contributors > 1 and mass else 0
                    divisors[item, 0] = divisors[item, 1] = 0


@kernel
def _shortlist(
    products: Products, user: int, every_item: bool, rules: Eligibility, tally: Tally, best: Shortlist
) -> int:
    """Leaves `sums` clear, but for the shortlisted items."""
    terms, (offsets, all_items, all_weights) = products.terms, products.rows
    sums, hits = tally.sums, tally.hits
    found, floor = 0, SMALLEST_SCORE if every_item else _first_floor(products, user, rules, sums, best)
    if every_item:
        for item in range(len(sums)):
            if permits(rules, item):
                found = _offer(best, found, item, sums[item], sums)
            sums[item] = 0 if best.slots[item] == UNLISTED else np.inf

    for term in range(terms.offsets[user], terms.offsets[user + 1]):
        start = offsets[terms.items[term]]
        items = all_items[start : offsets[terms.items[term] + 1]]
        for index in hits[: _clear_below(floor, items, sums, hits)]:
            item = items[index]
            if best.slots[item] == UNLISTED and sums[item] >= floor and permits(rules, item):
                found = _offer(best, found, item, sums[item], sums)
                if found == len(best.ranking):
                    floor = max(floor, best.scores[best.ranking[found - 1]] * (1 - 1e-10))
            if best.slots[item] == UNLISTED:
                sums[item] = 0
            else:
                _credit(
                    best,
                    best.slots[item],
                    products.sources[term],
                    terms.values[term] * all_weights[start + index],
                )
    return found


@inline
def _clear_below(floor: float, items: Array, sums: Array, hits: Array) -> int:
    """Lists the places of the others in `hits`, with no branch to mispredict. Positive floats sort as their bits do."""
    count, bits, floor_bits = np.uint64(0), sums.view(np.int64), np.float64(floor).view(np.int64)
    for index in range(len(items)):
        item = items[index]
        passes = np.int64(bits[item] >= floor_bits)
        bits[item], hits[count] = bits[item] & -passes, index
        count += np.uint64(passes)
    return int(np.int64(count))


@kernel
def _first_floor(products: Products, user: int, rules: Eligibility, sums: Array, best: Shortlist) -> float:
    """A score that enough of the first candidates reach. Offers are slow, and this spares most of them."""
    terms, (offsets, all_items, _), maxima = products.terms, products.rows, best.maxima
    maxima[:] = 0
    looked, last_group, barred = 0, np.uint32(len(maxima) - 1), rules.barred
    for row in terms.items[terms.offsets[user] : terms.offsets[user + 1]]:
        if looked > SCOUTED_CANDIDATES or rules.max_per_category:
            break
        items = all_items[offsets[row] : offsets[row + 1]]
        for index in range(len(items)):
            item = items[
                index
            ]  # An item is always in the same group, so the groups' maxima are of different items.
            score, highest = np.float32(sums[item]), maxima[item & last_group]
            if not barred[item]:
                maxima[item & last_group] = score if score > highest else highest
        looked += len(items)
    key, _ = threshold(maxima.view(np.int32), len(best.ranking))
    return max(float(np.int32(key).view(np.float32)) * (1 - 1e-6), SMALLEST_SCORE)


@inline
def _offer(best: Shortlist, found: int, item: int, score: float, sums: Array) -> int:
    split = score * 65537.0
    score = split - (split - score)  # Drops 16 bits, so that scores which differ only by rounding tie.
    slot = place = found
    if found == len(best.ranking):
        place = found - 1
        slot = best.ranking[place]
        if not _beats(best, score, item, best.scores[slot], best.items[slot]):
            return found
        sums[best.items[slot]], best.slots[best.items[slot]] = 0, UNLISTED
    size = place + 1
    while place:
        ahead = best.ranking[place - 1]
        if not _beats(best, score, item, best.scores[ahead], best.items[ahead]):
            break
        best.ranking[place] = ahead
        place -= 1
    best.ranking[place], best.slots[item], best.items[slot], best.scores[slot] = slot, slot, item, score
    for reason in range(REASONS):
        best.reasons[slot, reason], best.gifts[slot, reason] = NO_REASON, 0
    return size


@inline
def _credit(best: Shortlist, slot: int, source: int, gift: float) -> None:
    if gift <= 0 or gift < best.gifts[slot, REASONS - 1]:
        return
    for place in range(REASONS - 1, -1, -1):
        if not _beats(best, gift, source, best.gifts[slot, place], best.reasons[slot, place]):
            return
        if place < REASONS - 1:
            best.gifts[slot, place + 1], best.reasons[slot, place + 1] = (
                best.gifts[slot, place],
                best.reasons[slot, place],
            )
        best.gifts[slot, place], best.reasons[slot, place] = gift, source


@inline
def _beats(best: Shortlist, value: float, item: int, other_value: float, other: int) -> bool:
    return value > other_value or (value == other_value and best.id_rank[item] < best.id_rank[other])
