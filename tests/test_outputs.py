"""An output replaces only an earlier output of its kind, never an input, and never by halves."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from courier_gym import CourierGymError, storage
from courier_gym.cli.main import main

SHIFT = "CourierAllocation-v0"
BENCH = f"bench {SHIFT} --agent greedy --episodes 2"
COMMANDS = {
    "log.csv": f"record {SHIFT} --episodes 2 --out",
    "table.csv": f"{BENCH} --csv",
    "report.html": f"{BENCH} --report",
    "lesson.html": "feedback twelve-tries --tries 1 --out",
    "lesson.gif": "feedback twelve-tries --tries 1 --out",
    "episode.gif": f"watch {SHIFT} --out",
    "weights.npz": f"train q-learning {SHIFT} --steps 100 --out",
}
NOTE = storage.starting_with("a note", b"note")
NOTES = storage.FolderKind("a folder of notes", {"a": NOTE}, {"b": NOTE})
posix = pytest.mark.skipif(os.name != "posix", reason="links, modes and signals are POSIX's")

# It is killed while it writes, or between the two renames that swap a folder.
KILLED_WRITER = """
import os, pathlib, sys
from courier_gym import storage
die = lambda *_: os.kill(os.getpid(), 9)
with storage.whole_folder("notes", storage.FolderKind("", {"a": storage.starting_with("", b"")})) as folder:
    (folder / "a").write_text("note, new")
    if sys.argv[1] == "writing":
        die()
    pathlib.Path.replace = die
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    for name, command in COMMANDS.items():
        assert main([*shlex.split(command), str(folder / name)]) == 0
    return folder


def write_notes(path, text="note"):
    with storage.whole_folder(path, NOTES) as folder:
        write_note(folder / "a", text)


def write_note(path, text="note"):
    with storage.whole_file(path, NOTE) as scratch:
        scratch.write_text(text)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_replaces_its_own_output_and_nothing_else(name, outputs, capsys):
    command = [*shlex.split(COMMANDS[name]), name]
    others = [path.read_bytes() for path in outputs.iterdir() if path.name != name]
    for content in (
        *others,
        b"order_id,placed\n1,12:00\n",
        b"<!doctype html>\n<title>Mine",
        b"GIF89a\1\0\1\0",
    ):
        Path(name).write_bytes(content)
        capsys.readouterr()
        assert main(command) == 2
        printed = capsys.readouterr()
        assert (printed.out, printed.err[:23]) == ("", "Error: will not replace")
        assert Path(name).read_bytes() == content
    shutil.copy(outputs / name, name)
    before = Path(name).stat().st_ino
    assert main(command) == 0
    assert Path(name).stat().st_ino != before
    assert [path.name for path in Path().iterdir()] == [name]


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("watch BanditClassification-v0 --out a.gif", storage.EPISODE_GIF),
        ("watch CourierDispatch-v0 --scenario tiny --from 18:00 --to 18:30 --out a.gif", storage.EPISODE_GIF),
        ("record CourierDispatch-v0 --scenario tiny --episodes 1 --out a.csv", storage.DECISION_LOG),
        (f"{BENCH} --set idle_cost=1,2 --csv a.csv", storage.LEAGUE_TABLE),
    ],
)
def test_each_variety_of_an_output_is_recognised(command, kind):
    assert main(shlex.split(command)) == 0
    assert kind.recognises(Path(command.split()[-1]))


def test_a_released_folder_and_released_weights_count_as_earlier_outputs():
    stored = Path(__file__).parent / "stored" / "format-1"
    assert storage.stored_kind("City").recognises(stored / "town" / "city.npz")
    assert storage.stored_kind("Weights").recognises(stored / "weights" / "dqn.npz")
    assert not storage.stored_kind("Weights").recognises(stored / "town" / "city.npz")


@posix
@pytest.mark.parametrize("link", [shutil.move, os.link, os.symlink])
@pytest.mark.parametrize("given", ["--scenario {}", "--set dataset={}"])
def test_an_input_is_never_replaced_though_it_is_of_the_kind(link, given, outputs, capsys):
    shutil.copy(outputs / "log.csv", "log.csv")
    link("log.csv", "out.csv")
    source = given.format("./out.csv" if link is shutil.move else "log.csv")
    assert main(shlex.split(f"record BanditClassification-v0 {source} --set label=action --out out.csv")) == 2
    assert "would be lost" in capsys.readouterr().err


@posix
def test_a_folder_that_holds_an_input_is_not_replaced():
    write_notes("notes")
    Path("link").symlink_to("notes/a")
    storage.check_outputs(("notes", NOTES), inputs=["preset", None, 3, ""])
    for source in ("notes/a", "link", Path("notes")):
        with pytest.raises(CourierGymError, match="would be lost"):
            storage.check_outputs(("notes", NOTES), inputs=[source])


@posix
@pytest.mark.parametrize("options", ["--csv a.csv --report link.html", "--csv a.csv --out a.csv"])
def test_two_outputs_cannot_share_a_path(options, capsys):
    Path("link.html").symlink_to("a.csv")
    assert main(shlex.split(f"{BENCH} {options}")) == 2
    assert "a path of its own" in capsys.readouterr().err
    assert not Path("a.csv").exists()


@pytest.mark.parametrize("files", [{"a": "note", "c": "note"}, {"a": "note", "b": "mine"}, {"b": "note"}])
def test_a_folder_with_anything_else_in_it_is_not_replaced(files):
    Path("notes").mkdir()
    for name, text in files.items():
        Path("notes", name).write_text(text)
    with pytest.raises(CourierGymError, match="will not replace notes"):
        write_notes("notes")
    assert {path.name: path.read_text() for path in Path("notes").iterdir()} == files


@posix
def test_permissions_and_links_are_kept():
    write_note("file"), write_notes("folder")
    modes = {"file": 0o600, "folder": 0o750, "folder/a": 0o640}
    for name, mode in modes.items():
        Path(name).chmod(mode)
    Path("to-file").symlink_to("file"), Path("to-folder").symlink_to("folder")

    write_note("to-file", "note 2"), write_notes("to-folder", "note 2")

    assert Path("to-file").is_symlink() and Path("to-folder").is_symlink()
    assert Path("file").read_text() == Path("folder/a").read_text() == "note 2"
    assert {name: Path(name).stat().st_mode & 0o777 for name in modes} == modes


@posix
@pytest.mark.parametrize("moment", ["writing", "swapping"])
def test_the_next_writer_clears_up_after_a_killed_one(moment):
    write_notes("notes", "note, old")
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, moment]).returncode == -signal.SIGKILL
    assert list(Path().glob(".*"))
    write_note("other")
    assert sorted(path.name for path in Path().iterdir()) == ["notes", "other"]
    assert Path("notes/a").read_text() == "note, old"


def test_a_writer_leaves_a_live_one_alone():
    with storage.whole_file("slow", NOTE) as scratch:
        scratch.write_text("note")
        write_note("quick")
    assert Path("slow").read_text() == "note"


def test_a_failed_write_names_its_file_and_keeps_the_old_one():
    write_notes("notes", "note, old")
    with (
        pytest.raises(OSError, match=r"^cannot write notes.a: No space left\.$"),
        storage.whole_folder("notes", NOTES) as folder,
        storage.whole_file(folder / "a", NOTE),
    ):
        raise OSError(28, "No space left")
    assert [path.read_text() for path in Path().rglob("*") if path.is_file()] == ["note, old"]


@posix
def test_kill_ends_a_command_as_an_interrupt_does(monkeypatch):
    monkeypatch.setattr("courier_gym.render.film.Film.save", lambda *_: signal.raise_signal(signal.SIGTERM))
    assert main(["watch", SHIFT, "--out", "a.gif"]) == 130
    assert not list(Path().iterdir())
