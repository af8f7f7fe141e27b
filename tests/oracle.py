"""Every recipe in a few lines of dense NumPy, straight from its formula."""

import numpy as np
import pytest


class Dense:
    def __init__(self, rows):
        self.users, self.items = (sorted({str(row[column]) for row in rows}) for column in (0, 1))
        rows_of, columns_of = (
            {name: place for place, name in enumerate(ids)} for ids in (self.users, self.items)
        )
        self.ratings = np.zeros((len(self.users), len(self.items)))
        self.seen = np.zeros_like(self.ratings)
        for user, item, rating in rows:
            place = rows_of[str(user)], columns_of[str(item)]
            self.ratings[place], self.seen[place] = rating, 1

    def counts(self, user_discount=0):
        return self.seen.T @ (self.seen / self.seen.sum(1, keepdims=True) ** user_discount)

    def pulls(self):
        mean = np.abs(self.ratings).sum(1, keepdims=True) / self.seen.sum(1, keepdims=True)
        return np.maximum(2 * self.ratings / (self.ratings + mean), 0.25) * self.seen

    def classic(self, missing="zero"):
        counts, ratings = self.counts(), self.ratings
        if missing == "user-mean":
            ratings = np.where(
                self.seen, ratings, ratings.sum(1, keepdims=True) / self.seen.sum(1, keepdims=True)
            )
        return ratings @ (counts / counts.sum(1, keepdims=True)).T

    def cosine(self, neighbours):
        totals = self.seen.sum(0)
        return nearest(self.counts() / np.sqrt(np.outer(totals, totals)), neighbours)

    def walk(self, neighbours, alpha, beta):
        totals = self.seen.sum(0)
        return nearest(self.counts(1) / np.outer(totals**alpha, totals**beta), neighbours)

    def exact_ridge(self):
        gram = self.counts(0.5)
        totals = np.diag(gram)
        inverse = np.linalg.inv(gram + np.diag(15 * np.sqrt(totals)))
        return (np.eye(len(gram)) - inverse / np.diag(inverse)) * np.outer(totals, 1 / totals) ** 0.2

    def local_ridge(self, neighbours):
        gram = self.counts(0.5)
        totals = np.diag(gram)
        system, weights = gram + np.diag(10 * totals**0.4), np.zeros_like(gram)
        for item, near in enumerate(nearest(gram / np.sqrt(totals), neighbours) > 0):
            weights[near, item] = np.linalg.solve(system[np.ix_(near, near)], gram[near, item])
        return (weights + weights.T * np.outer(1 / np.diag(system), np.diag(system))) / 2


def nearest(weights, neighbours):
    """Each row's largest weights off the diagonal. Columns are in the order of ids, which breaks ties."""
    weights = weights * (1 - np.eye(len(weights)))
    places = np.argsort(np.argsort(-weights.astype(np.float32), axis=1, kind="stable"), axis=1)
    return weights * (places < neighbours)


def assert_best(rows, key, value, keys, items, scores, top, tolerance):
    """Each list has the right scores for its items, and they are the highest above 0 in its row."""
    grouped = rows.filter(rows["score"].abs() > tolerance).group_by(key).agg(value, "score")
    found = {name: (listed, own) for name, listed, own in grouped.iter_rows()}
    for name, row in zip(keys, scores, strict=True):
        listed, own = found.get(name, ([], []))
        best = pytest.approx(sorted(row[row > tolerance], reverse=True)[:top], abs=tolerance, rel=tolerance)
        assert own == best
        assert [row[items.index(item)] for item in listed] == best
