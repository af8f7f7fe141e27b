"""The docs say what the code does."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from alsoliked.cli import app
from alsoliked.recipes import RECIPES
from alsoliked.recipes.ridge import ExactRidge
from alsoliked.settings import Settings
from alsoliked.settings.loading import KEYS, load_settings, parse_assignments
from support import PROJECT

PAGES = {path: path.read_text() for path in [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]}


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", PAGES[page])


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.mark.parametrize("page", pages_with("console"))
def test_sessions_print_what_they_show(page, tmp_path):
    (tmp_path / "include").symlink_to(PROJECT / "include")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for line, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(page, "console"))):
        ran = subprocess.run(line, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        if shown:
            assert [text.rstrip() for text in ran.stdout.splitlines()] == shown.splitlines(), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_on_other_peoples_data_name_real_options_and_settings(page):
    commands = typer.main.get_command(app).commands
    for line in re.findall(
        r"(?m)(?:^|`)alsoliked ((?!mahout)[a-z]+ [^`#|>\\\n]*)",
        "\n".join([*blocks(page, "sh"), *re.findall("`[^`\n]+`", PAGES[page])]),
    ):
        name, *words = shlex.split(line)
        options = {
            option
            for parameter in commands[name].params
            for option in parameter.opts + parameter.secondary_opts
        }
        assert {word for word in words if word.startswith("--")} <= options | {"--help"}, line
        assert parse_assignments(re.findall(r"--set ([a-z_.]+=\S+)", line)).keys() <= KEYS.keys(), line


@pytest.mark.parametrize("page", pages_with("toml"))
def test_config_examples_load(page, tmp_path):
    for text in blocks(page, "toml"):
        (tmp_path / "config.toml").write_text(text)
        assert isinstance(load_settings(tmp_path / "config.toml"), Settings)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_every_setting_is_documented_with_its_default():
    lines = PAGES[PROJECT / "docs/settings.md"].splitlines()
    table = {
        cells[0]: cells[1:-1]
        for line in lines
        if line.startswith("| `")
        for cells in [[cell.strip(" `") for cell in line.split("|")[1:-1]]]
    }
    elsewhere = {
        "input": "input",
        "hdfs": "clusters",
        "cluster": "clusters",
        "airflow": "airflow",
        "deliver": "delivery",
    }
    recipes = [
        ExactRidge,
        *(RECIPES[name] for name in ("ridge", "walk", "cosine", "classic", "mahout-cosine")),
    ]

    def written(value):
        return "" if value is None else json.dumps(value).strip('"')

    for key in KEYS:
        section, _, name = key.rpartition(".")
        if section in elsewhere:
            assert re.search(
                rf"(?m)[`.]{name}`|^{name} = ", PAGES[PROJECT / f"docs/{elsewhere[section]}.md"]
            ), key
        elif len(cells := table.pop(key)) == 1:
            assert cells == [written(getattr(getattr(Settings(), section, Settings()), name))], key
        elif key != "solver":
            assert cells == [
                written(recipe.defaults[key]) or "none" if key in recipe.defaults else ""
                for recipe in recipes
            ], key
    assert not table
