"""What a recipe decides: how users and ratings count, which neighbours an item keeps, and their weights."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from alsoliked.kernels.compiler import Array
from alsoliked.kernels.counting import Voters
from alsoliked.kernels.grouping import take
from alsoliked.kernels.rows import Rows
from alsoliked.kernels.scoring import Scoring
from alsoliked.recipes.pull import graded
from alsoliked.settings import Settings

HEAVY_USER_CAP = 20_000
"""Above the longest history of the Netflix Prize data, and a hundredth of the work of a 200,000-item crawler."""


class Totals(NamedTuple):
    """For each item."""

    users: Array
    reach: Array
    """The sum of its users' history lengths, which is the total of its row of plain counts."""
    diagonal: Array
    """Its co-occurrence with itself."""
    population: int
    """The number of all users."""


class Block(NamedTuple):
    """Rows of counts, for the items from `first` on."""

    first: int
    counts: Rows
    totals: Totals

    def own(self, per_item: Array) -> Array:
        """For each count, the value of its row's item."""
        return self.counts.spread(per_item[self.first : self.first + self.counts.height])

    def other(self, per_item: Array) -> Array:
        """For each count, the value of the item that co-occurs."""
        return take(per_item, self.counts.items)

    def scaled(self, own: Array, other: Array) -> Array:
        """count * own[item] * other[the item that co-occurs]"""
        weights = self.other(other)
        weights *= self.counts.values
        weights *= self.own(own)
        return weights


@dataclass(frozen=True)
class Recipe:
    """A row's item is the one in the history. It gives each candidate in the row its weight times its pull."""

    settings: Settings

    defaults: ClassVar[Mapping[str, object]]
    """The settings that this recipe takes, and their values when the user gives none."""
    keeps_diagonal: ClassVar[bool] = False
    precision: ClassVar[type[np.floating]] = np.float32

    @property
    def counted_neighbours(self) -> int | None:
        """How many counts each row keeps; None for all."""
        return self.settings.neighbours

    def scale(self, totals: Totals) -> Array | None:
        """Neighbours are chosen by count * scale[other]. None chooses by `weights`, which takes longer."""
        return None

    def weights(self, block: Block) -> Array:
        """One for each count."""
        raise NotImplementedError

    def keeps(self, weights: Array) -> Array:
        return weights > 0

    @property
    def reads_ratings(self) -> bool:
        """Whether co-occurrence goes through `votes`, rather than counting every seen item as 1."""
        return False

    def votes(self, ratings: Rows) -> Rows:
        raise NotImplementedError

    def adjust_votes(self, votes: Rows, width: int) -> None:
        """Change all users' votes in place, before they are counted."""

    @property
    def scoring(self) -> Scoring:
        return Scoring.SUM

    def pulls_of(self, histories: Rows) -> tuple[Array, Array | None]:
        """How hard each history item pulls its neighbours, and any offset of each user's scores."""
        ratings = (
            histories.values.astype(np.float64)
            if self.settings.ratings == "use"
            else np.ones(len(histories.items))
        )
        return self.pulls(histories.with_values(ratings))

    def pulls(self, ratings: Rows) -> tuple[Array, Array | None]:
        return graded(ratings) if self.settings.ratings == "use" else ratings.values, None


class Evidence(NamedTuple):
    """The histories, by user and by item."""

    voters: Voters
    holders: Rows


class Edges(NamedTuple):
    sources: Array
    candidates: Array
    weights: Array


class Regression(Recipe):
    """A recipe that weighs a candidate's neighbours together, so that its weights come out by candidate."""

    needs_all_rows: ClassVar[bool] = False
    """Whether `edges` takes every item's counts as one block."""

    def edges(self, block: Block, evidence: Callable[[], Evidence], id_rank: Array) -> Iterator[Edges]:
        """In any order. Weights for the same pair add up."""
        raise NotImplementedError


def power(totals: Array, exponent: float | None) -> Array:
    """An item that no counted user has takes part in nothing, so any finite value will do for it."""
    raised: Array = np.where(totals > 0, totals, 1.0) ** float(exponent or 0)
    return raised
