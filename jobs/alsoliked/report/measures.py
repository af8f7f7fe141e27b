"""The figures that the report follows from run to run."""

from collections.abc import Mapping
from dataclasses import dataclass

Figures = Mapping[str, float]


@dataclass(frozen=True)
class Measure:
    name: str
    figure: str
    meaning: str = ""
    """Given for shares, and left empty for counts."""
    out_of: str | None = None

    def of(self, figures: Figures) -> float | None:
        value, whole = figures.get(self.figure), figures.get(self.out_of) if self.out_of else 1
        return None if value is None or not whole else value / whole

    def text(self, figures: Figures) -> str:
        if (value := self.of(figures)) is None:
            return "n/a"
        return f"{value:.1%}" if self.meaning else f"{value:,.0f}"

    def change(self, figures: Figures, earlier: Figures) -> str | None:
        now, before = self.of(figures), self.of(earlier)
        if now is None or before is None:
            return None
        if self.meaning:
            return f"{100 * (now - before):+z.1f} pts"
        return f"{now / before - 1:+z,.1%}" if before else None


INPUT_ROWS = Measure("Input rows", "input_rows")
USERS_SERVED = Measure("Users served", "users_served")
RECALL = Measure(
    "Recall", "previous_recall", "The share of users' new items that the lists before this run had foreseen."
)
COVERAGE = Measure("Coverage", "items_covered", "The share of items that are in someone's list.", "items")
TURNOVER = Measure("Turnover", "turnover", "The share of recommendations that are new to their list.")
FALLBACKS = Measure(
    "Fallbacks",
    "popular_recommendations",
    "The share of recommendations that come from the popular list.",
    "recommendations",
)

HEADLINE = (INPUT_ROWS, USERS_SERVED, RECALL, COVERAGE, TURNOVER, FALLBACKS)
CHARTED = (RECALL, COVERAGE, TURNOVER)
TABULATED = (
    *HEADLINE,
    Measure("Hit rate", "previous_hit_rate", "The share of those users with a new item that was foreseen."),
    Measure("NDCG", "previous_ndcg", "Like recall, but a higher rank counts for more."),
    Measure("Users scored", "previous_users_scored"),
)
