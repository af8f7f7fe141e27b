"""The cosine of two items' sets of users.

W[b, a] = C[b, a] / √(d_b · d_a)
"""

from alsoliked.kernels.compiler import Array
from alsoliked.recipes.recipe import HEAVY_USER_CAP, Block, Recipe, Totals, power


class Cosine(Recipe):
    defaults = {"neighbours": 100, "ratings": "ignore", "max_history": HEAVY_USER_CAP}

    def scale(self, totals: Totals) -> Array:
        return power(totals.diagonal, -0.5)

    def weights(self, block: Block) -> Array:
        scale = self.scale(block.totals)
        return block.scaled(scale, scale)
