from typing import NamedTuple

import numpy as np


class RatingScale(NamedTuple):
    lowest: float
    highest: float


def pull(ratings, scale):
    return np.ones(len(ratings.values))


def fading(times, half_life_days):
    latest = np.maximum.reduceat(times.values, times.offsets[:-1])
    return 0.5 ** ((times.spread(latest) - times.values) / (half_life_days * 86_400))
