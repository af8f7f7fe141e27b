"""Where things go in a chart. The template draws them as SVG."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

LEFT, RIGHT, TOP, BOTTOM = 44, 340, 10, 160


class Mark(NamedTuple):
    """`x` and `y` run from 0 to 1, rightwards and upwards."""

    x: float
    y: float
    label: str = ""

    @property
    def left(self) -> float:
        return round(LEFT + self.x * (RIGHT - LEFT), 1)

    @property
    def top(self) -> float:
        return round(BOTTOM - self.y * (BOTTOM - TOP), 1)


@dataclass(frozen=True)
class Chart:
    x_axis: Sequence[Mark]
    y_axis: Sequence[Mark]
    lines: Sequence[Sequence[Mark]] = ()
    dots: Sequence[Mark] = ()
    bars: Sequence[Mark] = ()


def trend(shares: dict[date, float], until: date) -> Chart:
    """A share from run to run."""
    first = min(shares)
    span = (until - first).days

    def across(day: date) -> float:
        return (day - first).days / span if span else 0.5

    ceiling, y_axis = _axis(max(shares.values()), percent)
    dots = [Mark(across(day), share / ceiling, f"{day}: {share:.1%}") for day, share in shares.items()]
    labelled = range(until.toordinal(), first.toordinal() - 1, -math.ceil((span + 1) / 4))
    x_axis = [Mark(across(day), 0, f"{day.day} {day:%b}") for day in map(date.fromordinal, labelled)]
    return Chart(x_axis, y_axis, lines=[dots], dots=dots)


def histogram(users_from: dict[int, int]) -> Chart:
    """Each bar is twice as wide a range of lengths as the one before."""
    starts = [2**octave for octave in range(max(users_from).bit_length())]
    ceiling, y_axis = _axis(max(*users_from.values(), 4), short)
    bars = []
    for place, start in enumerate(starts):
        users, lengths = users_from.get(start, 0), f"{start:,}-{2 * start - 1:,}" if place else "1"
        bars.append(Mark((place + 0.5) / len(starts), users / ceiling, f"Length {lengths}: {users:,} users"))
    edges = range(0, len(starts) + 1, 1 + len(starts) // 8)
    return Chart([Mark(edge / len(starts), 0, f"{2**edge:,}") for edge in edges], y_axis, bars=bars)


def concentration(spread: Sequence[tuple[float, float, float]]) -> Chart:
    """The share of recommendations, and of ratings, that the top share of the catalogue takes."""
    _, y_axis = _axis(1, percent)
    lines = [[Mark(0, 0), *(Mark(point[0], point[line]) for point in spread)] for line in (1, 2)]
    return Chart([Mark(tick.y, 0, tick.label) for tick in y_axis], y_axis, lines)


def _axis(largest: float, label: Callable[[float], str]) -> tuple[float, list[Mark]]:
    """From zero to a round number, in at most five round steps."""
    largest = largest or 1
    unit = 10 ** math.floor(math.log10(largest / 5))
    step = next(unit * size for size in (1, 2, 5, 10) if 5 * unit * size >= largest)
    steps = math.ceil(round(largest / step, 6))
    return steps * step, [Mark(0, index / steps, label(index * step)) for index in range(steps + 1)]


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def short(count: float) -> str:
    size, suffix = (1e6, "M") if count >= 1e6 else (1e3, "k") if count >= 1e3 else (1, "")
    return f"{count / size:g}{suffix}"
