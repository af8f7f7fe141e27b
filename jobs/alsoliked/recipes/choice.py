"""Filling in the settings that the user left open."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from alsoliked.errors import SettingsError
from alsoliked.recipes import RECIPES
from alsoliked.settings import Settings
from alsoliked.stages.output import Output

RECIPE_SETTINGS = {key for recipe in RECIPES.values() for key in recipe.defaults}


def settle(settings: Settings, grouped: Output, memory: int, previous: Mapping[str, Any]) -> Settings:
    name = "walk" if settings.recipe == "auto" else settings.recipe
    defaults = RECIPES[name].defaults
    return replace(
        settings,
        recipe=name,
        **{key: value for key, value in defaults.items() if getattr(settings, key) is None},
    )
