"""The package needs to write nothing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import courier_gym

FIRST_TABLE = """
import courier_gym.cli.main
assert courier_gym.cli.main.main(["bench", "CourierAllocation-v0", "--episodes=2"]) == 0
print(courier_gym.__file__)
"""


def test_an_install_works_where_no_cache_can_be_written(tmp_path):
    """Permissions do not bind root, so a file stands wherever a cache folder would be made."""
    package, home = tmp_path / "courier_gym", tmp_path / "home"
    shutil.copytree(Path(courier_gym.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for path in [home, *(source.with_name("__pycache__") for source in package.rglob("*.py"))]:
        path.touch()
    before = set(tmp_path.rglob("*"))
    variables = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(home))

    done = subprocess.run(
        [sys.executable, "-c", FIRST_TABLE],
        cwd=tmp_path,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )

    assert (done.returncode, done.stderr) == (0, "")
    assert "greedy" in done.stdout
    assert Path(done.stdout.splitlines()[-1]).resolve().parent == package.resolve()
    assert set(tmp_path.rglob("*")) == before
