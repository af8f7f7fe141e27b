"""How well ranked lists match what users went on to take."""

import numpy as np
import polars as pl


def accuracy(lists: pl.DataFrame, truth: pl.DataFrame, top: int) -> dict[str, float]:
    """Means over the users in `truth` (user, item), given `lists` (user, item, rank) of at most `top` places.

    The ideal DCG is cut at `top`, or at the user's number of true items if that is smaller.
    """
    gains = 1 / np.log2(np.arange(2, top + 2))
    found = truth.join(lists, on=["user", "item"], how="left").group_by("user", maintain_order=True)
    users = found.agg(wanted=pl.len(), hits=pl.count("rank"), dcg=(1 / (pl.col("rank") + 1).log(2)).sum())
    wanted, hits, dcg = (users[name].to_numpy() for name in ("wanted", "hits", "dcg"))
    return {
        "recall": float(np.mean(hits / wanted)),
        "ndcg": float(np.mean(dcg / np.cumsum(gains)[np.minimum(wanted, top) - 1])),
        "precision": float(np.mean(hits / top)),
        "hit_rate": float(np.mean(hits > 0)),
    }
