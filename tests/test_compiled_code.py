"""Compiled code is never stale, survives a damaged or missing cache, and can be run as Python."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import courier_gym

FIRST_TABLE = """
import courier_gym.cli.main
assert courier_gym.cli.main.main(["bench", "CourierAllocation-v0", "--episodes=2", "--agent=greedy"]) == 0
print(courier_gym.__file__)
"""

# A kernel, a subkernel in another folder, and a constant and a tuple in a third.
USERS_FILES = {
    "near/top.py": """
from courier_gym.jit import kernel
from middle.part import part
@kernel
def top(pair):
    return part(pair.first)
""",
    "middle/part.py": """
from courier_gym.jit import subkernel
import far.away
@subkernel
def part(number):
    return number + far.away.STEP + 0
def unused():
    return "before"
""",
    "far/away.py": """
import collections
STEP = 10
Pair = collections.namedtuple("Pair", "first second")
""",
}

# Each round imports the files afresh, in one process, as a notebook's reload does.
EDITS = """
import pathlib, sys
for name, old, new in {edits!r}:
    path = pathlib.Path(name)
    path.write_text(path.read_text().replace(old, new))
    for module in [module for module in sys.modules if module.startswith(("near", "middle", "far"))]:
        del sys.modules[module]
    from far.away import Pair
    from near.top import top
    print(top(Pair(1, 2)), "cached" if top.stats.cache_hits else "compiled", sep=":")
"""
NO_EDIT = ("far/away.py", "", "")

EVERY_AGENT = """
import hashlib, gymnasium, numpy, courier_gym
from courier_gym.envs.catalog import ENVS
from courier_gym.policies.registry import agents_for
for env_id, listing in ENVS.items():
    env = gymnasium.make(env_id, **({"scenario": "tiny"} if listing.is_city else {}))
    for name in agents_for(env_id):
        try:
            agent = courier_gym.make_agent(name, env)
        except courier_gym.NotAvailableError:
            continue
        steps = [env.reset(seed=1)]
        while len(steps) < 60 and not any(steps[-1][2:4]):
            steps.append(env.step(agent.act(steps[-1][0], steps[-1][-1])))
        with numpy.printoptions(precision=5, threshold=10**6):
            print(env_id, name, hashlib.sha256(repr(steps).encode()).hexdigest())
"""


def run(code, folder, **variables):
    done = subprocess.run(
        [sys.executable, "-B", "-c", code],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture
def after_edits(tmp_path):
    for name, code in USERS_FILES.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(code)
    return lambda *edits: run(EDITS.format(edits=edits), tmp_path, NUMBA_CACHE_DIR="cache").split()


def test_a_kernel_is_compiled_again_exactly_when_what_it_reaches_has_changed(after_edits):
    assert after_edits(NO_EDIT) == ["11:compiled"]
    assert after_edits(("middle/part.py", "+ 0", "+ 100")) == ["111:compiled"]
    assert after_edits(
        ("middle/part.py", '"before"', '"after"  # no kernel reaches this'),
        ("middle/part.py", "+ 100", "+ 0"),
        ("far/away.py", "10", "20"),
        ("far/away.py", "first second", "second first"),
    ) == ["111:cached", "11:cached", "21:compiled", "22:compiled"]


def test_a_damaged_cache_file_is_compiled_again(after_edits, tmp_path):
    after_edits(NO_EDIT)
    (cached,) = (tmp_path / "cache").iterdir()
    whole = cached.read_bytes()
    for damaged in (b"", whole[:1000] + bytes(500) + whole[1500:]):
        cached.write_bytes(damaged)
        assert after_edits(NO_EDIT, NO_EDIT) == ["11:compiled", "11:cached"]


def test_nothing_is_written_into_the_install_where_the_home_is_read_only(tmp_path):
    """Permissions do not bind root, so a file stands where the home folder should be."""
    package, home = tmp_path / "courier_gym", tmp_path / "home"
    shutil.copytree(Path(courier_gym.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    home.touch()
    before = set(tmp_path.rglob("*"))

    variables = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(home))
    printed = run(FIRST_TABLE, tmp_path, **variables)

    assert "greedy" in printed
    assert Path(printed.splitlines()[-1]).resolve().parent == package.resolve()
    assert set(tmp_path.rglob("*")) == before


def test_every_env_and_agent_plays_the_same_without_compilation(tmp_path):
    compiled, interpreted = (run(EVERY_AGENT, tmp_path, NUMBA_DISABLE_JIT=off) for off in "01")
    assert "value-matching" in compiled
    assert interpreted.splitlines() == compiled.splitlines()
