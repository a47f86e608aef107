"""Which columns and sheets of a labelled table or a decision log are used."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import courier_gym
from courier_gym import CourierGymError
from courier_gym.evaluation.offline.decision_log import read_decisions
from courier_gym.scenarios.datasets import load_dataset
from courier_gym.scenarios.grubhub import read_instance

FILES = Path(__file__).parent / "files"
TRIPS = pd.read_csv(FILES / "trips.csv")
POINTS = TRIPS[["km", "reward", "action"]].rename(columns={"action": "label"})
ROWS = np.arange(len(TRIPS))


def test_a_saved_index_is_no_observation():
    for name in ("trips.csv", "trips-index.csv"):
        estimate = courier_gym.estimate_offline(FILES / name, lambda obs: int(obs[0] < 3))
        assert "-11.16 ± 0.61" in str(estimate)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("", ROWS),
        ("Unnamed: 0", ROWS % 100),
        ("index", ROWS % 100),
        ("level_0", ROWS * 3),
        ("__index_level_0__", ROWS[::-1]),
        ("...1", ROWS + 1),
        ("#", ROWS + 1),
        ("ID", ROWS * 7 % 1009),
        ("trip_id", ROWS * 7 % 1009),
    ],
)
def test_indexes_and_ids_are_left_out(tmp_path, name, values):
    for table, file in ((TRIPS, "trips.csv"), (POINTS, "points.csv")):
        pd.concat([pd.Series(values, name=name), table], axis="columns").to_csv(tmp_path / file, index=False)
    log = read_decisions(tmp_path / "trips.csv")
    assert log.observations.tolist() == TRIPS[["km"]].values.tolist()
    assert log.summary.startswith("Observation: km. Action: action.")
    assert log.summary.endswith(f"Not used: {name or 'unnamed'}.")
    assert load_dataset(tmp_path / "points.csv").feature_names == ("km", "reward")


@pytest.mark.parametrize("values", [ROWS + 1, ROWS * 2, np.random.default_rng(0).permutation(ROWS)])
def test_a_count_under_another_name_is_asked_about(values):
    def numbered(table, name):
        return pd.concat([pd.Series(values, name=name), table], axis="columns")

    with pytest.raises(CourierGymError, match=r"'Zeile' holds .* number the rows.*obs_0"):
        read_decisions(numbered(TRIPS, "Zeile"))
    with pytest.raises(CourierGymError, match="start its name with 'feature'"):
        load_dataset(numbered(POINTS, "Zeile"))
    assert len(load_dataset(numbered(POINTS, "feature Zeile")).feature_names) == 3
    assert len(load_dataset((np.c_[values, ROWS % 7], ROWS % 2)).feature_names) == 2


def test_a_flag_and_an_id_that_repeats_are_observations(tmp_path):
    trips = TRIPS.assign(rain=ROWS % 2 == 0, zone_id=ROWS % 10)
    trips.to_csv(tmp_path / "a.csv", index=False)
    assert read_decisions(tmp_path / "a.csv").observations[:2, 1:].tolist() == [[1, 0], [0, 1]]


def test_long_ids_of_episodes_and_classes_stay_apart():
    ids = 2**60 + ROWS % 4
    assert np.count_nonzero(read_decisions(TRIPS.assign(episode=ids)).steps == 0) == 4
    assert len(load_dataset(POINTS.assign(label=ids)).class_names) == 4
    with pytest.raises(CourierGymError, match=r"line 1: 'episode' .* lost its last digits"):
        read_decisions(TRIPS.assign(episode=ids.astype(float)))


def test_a_class_typed_in_several_ways_is_one():
    labels = ["bean", "Bean.", "\uff42\uff45\uff41\uff4e", "pea"] * 3
    assert len(load_dataset(POINTS[:12].assign(label=labels)).class_names) == 2


def test_grubhub_metres_with_thousands_separators_are_refused(tmp_path):
    (tmp_path / "restaurants.txt").write_text("restaurant\tx\ty\nr1\t8.708\t5.633\nr2\t9.103\t6.345\n")
    (tmp_path / "instance_parameters.txt").write_text(
        "meters_per_minute,pickup service minutes,dropoff service minutes,target click-to-door,"
        "pay per order,guaranteed pay per hour\n320,4,4,40,10,15\n"
    )
    for name in ("orders", "couriers"):
        (tmp_path / f"{name}.txt").write_text("x\ty\n")
    with pytest.raises(CourierGymError, match=r"restaurants\.txt, line 2: x may be thousands"):
        read_instance(tmp_path)


def test_sheets_are_joined_or_asked_about(tmp_path):
    def read(second):
        with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
            TRIPS[:30].to_excel(book, sheet_name="May", index=False)
            second.to_excel(book, sheet_name="June", index=False)
        return read_decisions(tmp_path / "a.xlsx")

    log = read(TRIPS[30:50].rename(columns=str.upper).iloc[:, ::-1])
    assert log.rewards.tolist() == TRIPS["reward"][:50].tolist()
    assert log.summary.startswith("Sheets read in a.xlsx: May, June.")
    with pytest.raises(CourierGymError, match="line 2 of sheet 'June': a probability"):
        read(TRIPS[30:31].assign(probability=2))
    with pytest.raises(CourierGymError, match="the sheet 'June' seems to hold more rows"):
        read(TRIPS[30:50].assign(note=1))
