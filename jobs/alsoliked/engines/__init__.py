"""Engines split the work, bring batches with one key together, and store results."""

from importlib import import_module

from alsoliked.engines.engine import Engine
from alsoliked.settings import Settings

__all__ = ["Engine", "engine_for"]


def engine_for(settings: Settings) -> Engine:
    """The engine that the settings name. The others' libraries are never imported."""
    module = import_module(f"{__name__}.{settings.engine}")
    engine: Engine = getattr(module, f"{settings.engine.title()}Engine")(settings)
    return engine
