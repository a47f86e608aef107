"""Every code block of the manual runs, every example runs, and every table and link is current."""

import importlib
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
BENCHMARKS = ROOT / "benchmarks"
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))
BLOCK = re.compile(r"^ *```(python|sh)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
INSTALLS = re.compile(r"(python3 -m venv .venv && )?\S*pip install .*\n$")  # .ci/run runs such lines
FEW_STEPS = "600"
# What marks a program as needing the public data, or PyTorch.
SIGNS = {
    "data": r"COURIER_GYM_DATA",
    "torch": r"torch|stable_baselines3|sb3_contrib|make_sb3_vec|train\W+(dqn|ppo)",
}
WRITTEN_FILE = re.compile(r"""(?:--out |out=|save\()["']?([\w.-]+)""")


@pytest.fixture
def common(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module("common")


def page_name(path):
    return path.relative_to(ROOT).as_posix()


def needs_of(programs):
    """What each program needs. One that reads an earlier one's file needs what that one needed."""
    signs = dict(SIGNS)
    for text in programs:
        scripts = [(ROOT / name).read_text() for name in re.findall(r"examples/\w+\.py", text)]
        needs = frozenset(need for need, sign in signs.items() if re.search(sign, "".join([text, *scripts])))
        for need in needs:
            signs[need] += "".join(rf"|\b{re.escape(name)}\b" for name in WRITTEN_FILE.findall(text))
        yield needs


def case(path, needs, *values):
    marks = [pytest.mark.torch] * ("torch" in needs)
    return pytest.param(path, needs, *values, id="+".join([page_name(path), *sorted(needs)]), marks=marks)


def page_cases(page):
    """A page's blocks share their variables and files. It runs once for each set of needs among them."""
    blocks = [block for block in BLOCK.findall(page.read_text()) if not INSTALLS.match(block[1])]
    needs = list(needs_of(text for _, text in blocks))
    for met, last in {own: index for index, own in enumerate(needs)}.items():
        yield case(page, met, [blocks[index] for index in range(last + 1) if needs[index] <= met])


@pytest.fixture
def scratch(tmp_path, monkeypatch, request, needs):
    if "data" in needs:
        request.getfixturevalue("data")
    else:
        monkeypatch.delenv("COURIER_GYM_DATA", raising=False)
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
        else:
            assert program is None, f"the tests cannot run {line!r}"


@pytest.mark.parametrize(("page", "needs", "blocks"), [one for page in PAGES for one in page_cases(page)])
def test_code_blocks_run(page, blocks, scratch):
    names = {"__name__": "manual"}
    for language, text in blocks:
        if language == "python":
            exec(compile(text, page_name(page), "exec"), names)
        else:
            run_commands(text)


@pytest.mark.parametrize(
    ("example", "needs"), [case(path, *needs_of([path.read_text()])) for path in EXAMPLES]
)
def test_examples_run(example, scratch, capsys):
    takes_steps = "sys.argv" in example.read_text()
    run_script(page_name(example), *[FEW_STEPS] * takes_steps)
    assert capsys.readouterr().out


def test_ci_runs_the_readmes_test_commands():
    light, torch = re.findall(r"[^`\n]*pip install [^`\n]*pytest[^`\n]*", (ROOT / "README.md").read_text())
    assert all(command in (ROOT / ".ci" / "run").read_text() for command in (light, torch))


def test_each_benchmark_has_a_name_of_its_own_and_each_table_a_block(common):
    benchmarks = runpy.run_path(str(BENCHMARKS / "run.py"))["find_benchmarks"]()
    assert len({one.name for one in benchmarks}) == len(benchmarks)
    shown = [block[2] for page in PAGES for block in common.TABLE_BLOCK.finditer(page.read_text())]
    assert sorted(shown) == sorted(one.name for one in benchmarks if one.kind == "table")


@pytest.mark.parametrize(
    ("script", "needs"),
    [
        case(path, {"torch"} if re.search("^import torch", path.read_text(), re.MULTILINE) else set())
        for path in sorted(BENCHMARKS.rglob("*.py"))
    ],
)
def test_benchmarks_find_what_they_import(script, needs, common):
    assert runpy.run_path(str(script))["__doc__"]


def test_a_benchmark_with_out_changes_nothing_in_the_checkout(common, tmp_path, monkeypatch):
    monkeypatch.setattr(common.options, "out", tmp_path)
    common.publish("suite", [{"Agent": "made up"}])
    assert "made up" in (tmp_path / "benchmarks/results/suite.json").read_text()
    assert not any("made up" in path.read_text() for path in (common.RESULTS / "suite.json", PAGES[0]))


def test_each_result_is_shown_as_it_was_measured(common):
    texts = {page: page.read_text() for page in PAGES}
    assert [page for page, text in texts.items() if common.with_current_tables(text) != text] == []
    shown = {block[2] for text in texts.values() for block in common.TABLE_BLOCK.finditer(text)}
    assert shown >= {path.stem for path in common.RESULTS.glob("*.json")}


def test_every_page_is_in_the_sites_navigation():
    listed = re.findall(r"^ +- (?:.*: )?(\S+\.md)$", (ROOT / "mkdocs.yml").read_text(), re.MULTILINE)
    assert {page_name(page).removeprefix("docs/") for page in PAGES[1:]} <= set(listed)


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
