"""Every code block of the manual runs, every example runs, and every table and link is current."""

import importlib.util
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from courier_gym.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^ *```(python|sh)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
FEW_STEPS = "600"

spec = importlib.util.spec_from_file_location("common", ROOT / "benchmarks" / "common.py")
common = importlib.util.module_from_spec(spec)
spec.loader.exec_module(common)


def page_name(path):
    return path.relative_to(ROOT).as_posix()


@pytest.fixture
def scratch(tmp_path, monkeypatch, data):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


def run_script(*words):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", list(words))
        runpy.run_path(words[0], run_name="__main__")


def run_commands(text):
    """In this process, since a new one for each line would spend its time on imports."""
    for line in text.replace("\\\n", " ").splitlines():
        program, *words = [os.path.expandvars(word) for word in shlex.split(line, comments=True)] or [None]
        if program == "courier-gym":
            assert main(words) == 0, line
        elif program == "python":
            run_script(*words)
        elif program in ("echo", "printf"):
            subprocess.run(line, shell=True, check=True)
        elif program is not None:
            assert line.startswith("python3 -m venv .venv && "), f"the tests cannot run {line!r}"


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=page_name)
def test_code_blocks_run(page, scratch):
    names = {"__name__": "manual"}
    for language, text in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(text, page_name(page), "exec"), names)
        else:
            run_commands(text)


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=page_name)
def test_examples_run(example, scratch, capsys):
    takes_steps = "sys.argv" in example.read_text()
    run_script(page_name(example), *[FEW_STEPS] * takes_steps)
    assert capsys.readouterr().out


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 -m venv .*pytest.*$", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert command in (ROOT / ".ci" / "run").read_text()


def test_each_result_is_shown_as_it_was_measured():
    texts = {page: page.read_text() for page in PAGES}
    assert [page for page, text in texts.items() if common.with_current_tables(text) != text] == []
    shown = {block[2] for text in texts.values() for block in common.TABLE_BLOCK.finditer(text)}
    assert shown == {path.stem for path in common.RESULTS.glob("*.json")}


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    linked = {}
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())
        ):
            path = (page.parent / target).resolve() if target else page
            assert path.exists(), (page, target)
            assert not anchor or anchor in anchors(path), (page, target, anchor)
            linked.setdefault(page, set()).add(path)
    assert {page.resolve() for page in PAGES[1:]} <= linked[PAGES[0]]
