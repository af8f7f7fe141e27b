"""The seven similarities of Mahout 0.13's item-based jobs, and its two ways of scoring.

With ratings, a score is Σ s · rating / Σ |s| over at least two history items. Without them, it is Σ s.
"""

from typing import ClassVar

import numpy as np

from alsoliked.kernels.compiler import Array
from alsoliked.kernels.grouping import column_moments
from alsoliked.kernels.rows import Rows
from alsoliked.kernels.scoring import Scoring
from alsoliked.recipes.cosine import Cosine
from alsoliked.recipes.recipe import Block, Recipe, Totals


class MahoutRecipe(Recipe):
    defaults = {"neighbours": 100, "ratings": "use"} | dict.fromkeys(
        ["threshold", "max_history", "max_item_users", "scored_history"]
    )
    compares_ratings: ClassVar[bool] = False

    def keeps(self, weights: Array) -> Array:
        return weights > 0 if self.settings.threshold is None else weights >= self.settings.threshold

    @property
    def reads_ratings(self) -> bool:
        return self.settings.ratings == "use"

    def votes(self, ratings: Rows) -> Rows:
        votes = ratings.where(ratings.values != 0)  # Mahout's sparse vectors cannot hold a 0.
        return votes.with_values(votes.values[: None if self.compares_ratings else 0].astype(np.float32))

    @property
    def scoring(self) -> Scoring:
        return Scoring.AVERAGE if self.reads_ratings else Scoring.SUM

    def pulls(self, ratings: Rows) -> tuple[Array, Array | None]:
        sizes = np.abs(ratings.values)
        floors = np.zeros(ratings.height)
        if count := self.settings.scored_history:
            for user in np.flatnonzero(ratings.lengths() > count):
                floors[user] = np.partition(sizes[slice(*ratings.offsets[user : user + 2])], -count)[-count]
        return ratings.values * (sizes >= ratings.spread(floors)), None


class Cooccurrence(MahoutRecipe):
    def scale(self, totals: Totals) -> Array:
        return np.ones(len(totals.users))

    def weights(self, block: Block) -> Array:
        return block.counts.values


class Tanimoto(MahoutRecipe):
    def weights(self, block: Block) -> Array:
        both, users = block.counts.values, block.totals.diagonal
        either: Array = block.own(users) + block.other(users) - both
        return both / either


class CityBlock(MahoutRecipe):
    def weights(self, block: Block) -> Array:
        return _closeness(_squared_distance(block))


class LogLikelihood(MahoutRecipe):
    """1 - 1 / (1 + G²), with Dunning's G² (1993) of the table of users who have both, one or neither."""

    def weights(self, block: Block) -> Array:
        everyone, both = block.totals.population, block.counts.values
        own, other = block.own(block.totals.diagonal), block.other(block.totals.diagonal)
        cells = (both, own - both, other - both, everyone - own - other + both)
        margins = _x_log_x(block.totals.diagonal) + _x_log_x(everyone - block.totals.diagonal)
        entropy = (
            sum(map(_x_log_x, cells))
            + _x_log_x(np.array(everyone))
            - block.own(margins)
            - block.other(margins)
        )
        weights: Array = 1 - _closeness(2 * np.maximum(entropy, 0))
        return weights


class RatedCosine(MahoutRecipe, Cosine):
    compares_ratings = True


class Pearson(RatedCosine):
    def keeps(self, weights: Array) -> Array:
        # Centred ratings are rounded, which leaves a trace where the true correlation is 0.
        return np.logical_and(super().keeps(weights), np.abs(weights) > 1e-6)

    def adjust_votes(self, votes: Rows, width: int) -> None:
        raters = np.zeros(width)
        np.add.at(raters, votes.items, 1.0)
        means = column_moments(votes, width)[0] / np.maximum(raters, 1)
        for start in range(0, len(votes.items), 1 << 20):
            stretch = slice(start, start + (1 << 20))
            votes.values[stretch] -= means[votes.items[stretch]]


class Euclidean(MahoutRecipe):
    compares_ratings = True

    def weights(self, block: Block) -> Array:
        return _closeness(np.sqrt(_squared_distance(block)))


def _closeness(distance: Array) -> Array:
    closeness: Array = 1 / (1 + distance)
    return closeness


def _squared_distance(block: Block) -> Array:
    squares = block.totals.diagonal
    distance: Array = np.maximum(block.own(squares) + block.other(squares) - 2 * block.counts.values, 0)
    return distance


def _x_log_x(values: Array) -> Array:
    product: Array = values * np.log(np.maximum(values, 1))
    return product
