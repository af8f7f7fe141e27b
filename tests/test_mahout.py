"""The `mahout` command, against real outputs of Mahout 0.13 and the values in its own tests."""

import csv

import numpy as np
import pytest

from oracle import Dense
from support import mahout_scores, random_log, write_log

SMALL = "1,1,5 1,2,5 1,3,2 2,1,2 2,3,3 2,4,5 3,2,5 3,4,3 4,1,3 4,4,5"
TANIMOTO = ["-s", "SIMILARITY_TANIMOTO_COEFFICIENT"]


@pytest.fixture
def mahout(cli, tmp_path):
    outputs = (tmp_path / f"out-{number}" for number in range(100))

    def call(rows, *flags, command="recommenditembased"):
        source, out = tmp_path / "in.txt", next(outputs)
        source.write_text("\n".join(rows.split()) + "\n")
        called = cli("mahout", command, "-i", source, "-o", out, *flags)
        assert called.code == 0, called.err
        assert (out / "_SUCCESS").exists()
        return mahout_scores("".join(part.read_text() for part in out.glob("part-r-*")))

    return call


@pytest.mark.parametrize("row", range(24))
def test_matches_real_mahout(mahout, test_data, row):
    runs = test_data / "mahout/runs"
    case = list(csv.DictReader((runs / "index.tsv").read_text().splitlines(), delimiter="\t"))[row]
    ours = mahout((runs / "ratings.txt").read_text(), *case["flags"].split(), command=case["command"])
    assert ours == pytest.approx(mahout_scores((runs / case["output"]).read_text()), abs=1e-5)


def test_weighted_average(mahout):
    expected = {("1", "4"): 4.25, ("2", "2"): 3.3, ("3", "3"): 4.142857, ("3", "1"): 3.666667}
    assert mahout(SMALL, *TANIMOTO) == pytest.approx(expected | {("4", "2"): 4.0, ("4", "3"): 3.545455})


def test_rule_files(mahout, tmp_path):
    for name, text in {"three": "3\n", "four": "4\n", "pair": "4,2\n"}.items():
        (tmp_path / name).write_text(text)
    three, four, pair = (tmp_path / name for name in ("three", "four", "pair"))
    boolean = mahout(SMALL, "-s", "SIMILARITY_COOCCURRENCE", "-b", "true", "--usersFile", three)
    assert boolean == {("3", "1"): 3, ("3", "3"): 2}
    filtered = mahout(SMALL, *TANIMOTO, "-n", "1", "--usersFile", four, "--filterFile", pair)
    assert filtered == pytest.approx({("4", "3"): 3.545455})
    assert mahout(SMALL, *TANIMOTO, "--itemsFile", three).keys() == {("3", "3"), ("4", "3")}
    assert mahout(SMALL, *TANIMOTO, "-uif", pair).keys() == {("4", "2")}


def test_item_similarity_and_its_matrix_flag(mahout, tmp_path):
    rows, expected = "2,1,1 1,2,1 3,4,1 1,3,2 2,3,1", {("1", "3"): 0.4472, ("2", "3"): 0.8944}
    assert mahout(rows, "-s", "SIMILARITY_COSINE", command="itemsimilarity") == pytest.approx(
        expected, abs=1e-4
    )
    mahout(rows, "-s", "SIMILARITY_COSINE", "-opfsm", tmp_path / "matrix")
    assert mahout_scores((tmp_path / "matrix/part-r-00000").read_text()) == pytest.approx(expected, abs=1e-4)


def test_log_likelihood_of_ten_and_ten(mahout):
    rows = " ".join([f"{user},a {user},b" for user in range(10)] + [f"{user},c" for user in range(10, 20)])
    pairs = mahout(rows, "-s", "SIMILARITY_LOGLIKELIHOOD", command="itemsimilarity")
    assert pairs == pytest.approx({("a", "b"): 1 - 1 / (1 + 27.72589)})


def log_likelihood(dense):
    seen = dense.seen
    entropy = 0
    for own in (seen, 1 - seen):
        for other in (seen, 1 - seen):
            found, expected = own.T @ other, np.outer(own.sum(0), other.sum(0)) / len(seen)
            entropy += found * np.log(np.maximum(found, 1) / np.maximum(expected, 1e-9))
    return (1 - 1 / (1 + 2 * entropy)) * (dense.counts() > 0)


def rated_cosine(dense):
    norms = np.linalg.norm(dense.ratings, axis=0)
    return dense.ratings.T @ dense.ratings / np.outer(norms, norms)


@pytest.mark.parametrize(
    ("name", "formula", "scale"),
    [
        ("COSINE", rated_cosine, [0.5, 1, 3.5, 4, 5]),
        ("COSINE", rated_cosine, [14, 14, 14, 14, 1]),
        ("COSINE", rated_cosine, [0.1, 1, 3.3, 4, 700]),
        ("COSINE", rated_cosine, [-2, -1, 1, 2, 3]),
        ("LOGLIKELIHOOD", log_likelihood, [1, 2, 3, 4, 5]),
    ],
    ids=["half stars", "most stars", "any numbers", "negative", "log-likelihood"],
)
def test_similarities_of_histories_long_enough_to_pack(mahout, name, formula, scale):
    rows = [(user, item, scale[stars - 1]) for user, item, stars in random_log(2, 700, 600, 0.35)]
    text, dense = " ".join(",".join(map(str, row)) for row in rows), Dense(rows)
    pairs = mahout(text, "-s", f"SIMILARITY_{name}", "-m", "600", command="itemsimilarity")
    found, place = np.zeros((600, 600)), {item: index for index, item in enumerate(dense.items)}
    for (one, other), similarity in pairs.items():
        found[place[one], place[other]] = similarity
    np.testing.assert_allclose(found, np.triu(np.maximum(formula(dense), 0), 1), atol=1e-6)


def test_only_the_largest_ratings_score_but_none_is_recommended(mahout):
    rows = "1,a,5 1,b,5 1,c,1 2,a,4 2,b,4 2,c,4 2,d,4"
    assert mahout(rows, "-s", "SIMILARITY_COOCCURRENCE", "-mxp", "1") == {("1", "d"): 5.0}
    assert mahout(rows, "-s", "SIMILARITY_COOCCURRENCE", "-mxp", "3") == pytest.approx({("1", "d"): 11 / 3})


def test_ids_that_share_a_31_bit_hash_stay_apart(mahout):
    pairs = mahout(
        "1,1 1,4294967296 2,4294967296 2,20", "-s", "SIMILARITY_COOCCURRENCE", command="itemsimilarity"
    )
    assert pairs == {("1", "4294967296"): 1, ("20", "4294967296"): 1}


def test_pearson_on_equal_ratings_gives_no_nan(mahout):
    assert mahout("1,a,5.0 1,b,5.0 2,a,5.0 2,b,5.0 2,c,5.0", "-s", "SIMILARITY_PEARSON_CORRELATION") == {}


def test_sampling_happens_only_on_request_and_repeats(mahout):
    rows = " ".join(",".join(map(str, row)) for row in random_log(1))

    def counts(*flags):
        return mahout(rows, "-s", "SIMILARITY_COOCCURRENCE", *flags, command="itemsimilarity")

    assert counts("-mppu", "5") == counts("-mppu", "5") != counts("-mppu", "5", "--randomSeed", "1")
    assert sum(counts("-mppu", "5").values()) < sum(counts().values()) / 2


def test_notices_and_refusals(cli, tmp_path):
    source, out = write_log(tmp_path / "in.txt", [(1, 2, 3), (2, 1, 4)], header="1,1,5"), tmp_path / "out"
    words = [
        "mahout",
        "recommenditembased",
        f"-Dmapred.input.dir={source}",
        f"-Dmapred.output.dir={out}",
        *TANIMOTO,
    ]
    for flags, cause in [
        (["--sequencefileOutput"], "--sequencefileOutput"),
        (["--nonsense", "1"], "--nonsense"),
        (["-s", "com.example.Mine"], "com.example.Mine"),
        (["-s", "SIMILARITY_PEARSON_CORRELATION", "-b", "true"], "needs ratings"),
    ]:
        refused = cli(*words, *flags)
        assert refused.code == 1 and cause in refused.err
    assert "--tempDir is ignored" in cli(*words, "--tempDir", tmp_path / "temp").err
    again = cli(*words)
    assert again.code == 1 and "already exists" in again.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.txt", "out"]
