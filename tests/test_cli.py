"""The command line as a user meets it."""

import csv
import io
import json
import subprocess
import sys

import duckdb
import pandas as pd
import pytest

from alsoliked.engines import machine
from support import ALSOLIKED, command, published, random_log, run, write_log

ROWS = [(1, "A", 5), (2, "A", 4), (2, "B", 3), (3, "C", 2), (3, "D", 1)]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    titles = [("A", "[bold]Alien\x1b[2J"), ("B", "=HYPERLINK(1)"), ("C", "Casablanca")]
    catalogue = write_log(folder / "titles.csv", titles, "item,title")
    run(write_log(folder / "log.csv", ROWS), folder / "out", recipe="cosine", input__catalogue=catalogue)
    return folder / "out"


def test_run_says_what_it_did_on_standard_error(tmp_path):
    ran = command("run", write_log(tmp_path / "log.csv", ROWS), "--out", tmp_path / "out")
    assert (ran.returncode, ran.stdout) == (0, "")
    for fact in [
        "5 rows, 3 users, 4 items",
        "separated by commas",
        "Recipe     ridge (solver exact",
        "Published",
    ]:
        assert fact in ran.stderr


def test_show_keeps_titles_as_text(cli, root):
    assert "because you liked [bold]Alien\\x1b[2J" in cli("show", root, "--user", "1").out
    assert "Casablanca" in cli("show", root, "--item", "D").out
    assert "unknown user" in cli("show", root, "--user", "stranger").out
    assert "is not in" in cli("show", root, "--item", "Z").err


def test_export_forms(cli, root):
    rows = list(csv.reader(io.StringIO(cli("export", root, "--titles").out)))
    assert rows[0] == ["user", "rank", "item", "score", "source", "because", "title"]
    assert rows[1][:3] + rows[1][4:] == ["1", "1", "B", "history", '["A"]', "'=HYPERLINK(1)"]
    first = json.loads(cli("export", root, "--format", "jsonl", "--what", "similar").out.splitlines()[0])
    assert first == {"item": "A", "rank": 1, "similar": "B", "score": pytest.approx(0.5**0.5)}
    assert cli("export", root, "--format", "mahout").out.startswith("1\t[B:0.70710677,C:0.0,D:0.0]\n")


def test_other_tools_read_the_parquet_as_plain_text(root):
    (folder,) = root.glob("versions/*/recommendations")
    expected = published(root).select("user", "item").rows()
    assert (
        duckdb.sql(f"select user, item from '{folder}/*.parquet' order by user, rank").fetchall() == expected
    )
    assert list(pd.read_parquet(folder)[["user", "item"]].itertuples(index=False, name=None)) == expected


def test_export_ends_quietly_when_its_reader_does(tmp_path):
    run(write_log(tmp_path / "log.csv", random_log(1, users=2000)), tmp_path / "out", recipe="cosine")
    piped = subprocess.run(
        ["sh", "-c", '"$0" export "$1" | head -1', ALSOLIKED, tmp_path / "out"], capture_output=True
    )
    assert (piped.stdout, piped.stderr) == (b"user,rank,item,score,source,because\n", b"")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--set", "neighbors=5"], "Did you mean 'neighbours'"),
        (["--set", "user=1"], "Did you mean 'input.user'"),
        (["--set", "memory=lots"], "a size such as"),
        (["--top", "0"], "top cannot be 0"),
        (["--set", "top"], "KEY=VALUE"),
        (["--config", "absent.toml"], "absent.toml: No such file"),
        (["--set", "rules.blocked_items=absent.txt"], "absent.txt"),
        (["--set", "half_life_days=3"], "needs times"),
    ],
)
def test_mistakes_get_one_clear_line(cli, tmp_path, words, message):
    failed = cli("run", write_log(tmp_path / "log.csv", ROWS), "--out", tmp_path / "out", *words)
    assert failed.code == 1 and message in failed.err.splitlines()[-1]


def test_paths_in_a_config_start_at_its_folder(cli, tmp_path):
    write_log(tmp_path / "log.csv", ROWS)
    (tmp_path / "films.toml").write_text('out = "out"\ntop = 3\n[input]\npaths = ["log.csv"]\n')
    assert cli("run", "--config", tmp_path / "films.toml", "--set", "top=2", "--top", "1").code == 0
    assert published(tmp_path / "out")["rank"].max() == 1


@pytest.mark.parametrize("name", ["status", "rollback", "export"])
def test_a_folder_that_is_no_store_stays_untouched(cli, tmp_path, name):
    assert cli(name, tmp_path).code == 1
    assert not list(tmp_path.iterdir())


def test_help_and_status_load_no_numeric_library(root):
    for words in (["--help"], ["status", root]):
        traced = subprocess.run(
            [sys.executable, "-X", "importtime", ALSOLIKED, *words], capture_output=True, text=True
        )
        imported = {line.split("|")[-1].strip() for line in traced.stderr.splitlines()}
        assert traced.returncode == 0 and "typer" in imported
        assert not imported & {"numpy", "polars", "numba", "airflow"}


@pytest.mark.parametrize(
    "files",
    [
        {"pod/memory.max": "1000000", "pod/box/memory.max": "max", "pod/box/cpu.max": "50000 100000"},
        {
            "memory/memory.limit_in_bytes": "1000000",
            "cpu/cpu.cfs_quota_us": "50000",
            "cpu/cpu.cfs_period_us": "100000",
        },
    ],
    ids=["cgroup v2", "cgroup v1"],
)
def test_defaults_follow_a_containers_limits(tmp_path, monkeypatch, files):
    for name, text in (files | {"membership": "0::/pod/box"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    assert (machine.memory(), machine.cores()) == (700_000, 1)
