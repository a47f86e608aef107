import json

import numpy as np
import pytest

import courier_gym
from courier_gym.cli.main import main

SCRIPT = "<script>document.title='run'</script>"


@pytest.fixture(scope="module")
def log_file(small_log, tmp_path_factory):
    """With text that would run as a script or a formula, and one row without a position."""
    log = small_log.assign(restaurant="=1+1", vehicle=SCRIPT, **{SCRIPT: 1})
    log.loc[5, "dropoff_lat"] = np.nan
    path = tmp_path_factory.mktemp("log") / "orders.csv"
    log.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def folder(log_file):
    courier_gym.fit(log_file, out=log_file.parent / "town")
    return log_file.parent / "town"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_command_prints_json_and_replaces_its_own_folder(log_file, folder, small_log, capsys):
    assert main(["fit", str(log_file), "--out", str(folder), "--zones", "4", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["orders"], summary["skipped"], summary["zones"]) == (len(small_log) - 1, 1, 4)
    assert {"mae", "coverage"} <= summary["delivery_time"].keys()
    assert summary["demand"]["mae"] > 0
    assert summary["segments"]["count"] == 0
    city = courier_gym.load_scenario(folder)
    assert (city.name, city.map.zone_count, len(city.days)) == ("town", 4, 6)


@pytest.mark.parametrize("width", [390, 1200])
def test_the_report_opens_and_users_text_stays_text(folder, open_page, width):
    page = open_page(folder / "report.html", width)
    assert page.title() == "Fit report: town"
    assert SCRIPT in page.inner_text("main")
    assert page.inner_text(".notice").startswith("The city")
    assert page.locator("img").count() == 4
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert ",=1+1" not in (folder / "skipped-rows.csv").read_text()


@pytest.mark.parametrize("name", ["notes.txt", "report.html"])
def test_someone_elses_folder_is_never_replaced(log_file, tmp_path, capsys, name):
    (tmp_path / name).write_text("mine")
    assert main(["fit", str(log_file), "--out", str(tmp_path)]) == 2
    assert "will not replace" in capsys.readouterr().err
    assert contents(tmp_path) == {name: b"mine"}


def test_a_failed_write_leaves_the_old_folder_whole(log_file, folder, monkeypatch):
    def fail(*_):
        raise OSError("disk full")

    before = contents(folder)
    monkeypatch.setattr("courier_gym.pipeline.write_fit_report", fail)
    with pytest.raises(OSError, match="disk full"):
        courier_gym.fit(log_file, out=folder, zones=2)
    assert contents(folder) == before
    assert sorted(path.name for path in folder.parent.iterdir()) == ["orders.csv", "town"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--zones", "0"], "nearest valid value is 1"),
        (["--fleet", "-3"], "fleet must be"),
        (["--weight", "A"], "A=2"),
    ],
)
def test_a_bad_option_gets_one_line_and_writes_nothing(log_file, tmp_path, capsys, options, message):
    assert main(["fit", str(log_file), "--out", str(tmp_path / "city"), *options]) == 2
    error = capsys.readouterr().err
    assert message in error
    assert error.count("\n") == 1
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("role", ["logs", "couriers", "roads"])
def test_an_input_inside_the_folder_is_never_deleted(log_file, folder, role):
    before = contents(folder)
    with pytest.raises(courier_gym.CourierGymError, match="input"):
        courier_gym.fit(**{"logs": log_file, role: folder / "skipped-rows.csv"}, out=folder)
    assert contents(folder) == before
