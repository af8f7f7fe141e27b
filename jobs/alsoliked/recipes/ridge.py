from alsoliked.recipes.recipe import Regression


class Ridge(Regression):
    defaults = {}
