from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from courier_gym import CourierGymError
from courier_gym.models import find_segments, find_zones

WORKED_EXAMPLES = Path(__file__).parents[2] / "examples" / "data"


def test_known_customer_segments():
    customers = pd.read_csv(WORKED_EXAMPLES / "customers.csv")
    found = find_segments(customers)
    assert (found.best_k, round(found.silhouette, 2), round(found.stability, 2)) == (4, 0.63, 1.0)
    assert found.sizes.tolist() == [164, 154, 147, 135]
    means = customers.groupby(found.assign(customers)).mean()
    assert pd.DataFrame(found.profiles())[customers.columns].to_numpy() == pytest.approx(means.to_numpy())


def test_a_table_without_structure_has_no_segments():
    table = pd.read_csv(WORKED_EXAMPLES / "structureless.csv")
    found = find_segments(table)
    assert not found.found
    assert round(found.silhouette, 2) == 0.15
    assert not found.assign(table).any()
    assert find_segments(table, k=4).stability == pytest.approx(0.43, abs=0.05)  # a mean of 20 random refits


def test_too_few_rows_have_no_segments_and_a_gap_is_named():
    assert not find_segments({"a": [1, 1, 9, 9]}).found
    assert not find_segments({"a": [3] * 50}).found
    with pytest.raises(CourierGymError, match="'b' has no number in row 2"):
        find_segments({"a": [1, 2], "b": [1, np.nan]})


def test_zones_find_separate_districts():
    districts = np.repeat([0, 1, 2], 40)
    points = np.array([[0, 0], [5000, 4000], [9000, 0]])[districts] + np.random.default_rng(0).normal(
        0, 300, (120, 2)
    )
    zones = find_zones(points, 3)
    assert np.array_equal(zones.of_points, districts)
    assert zones.of_points[zones.hubs].tolist() == [0, 1, 2]


def test_a_hub_follows_the_weights():
    points = [[0, 0], [1, 0], [2, 0]]
    assert find_zones(points, 1).hubs.tolist() == [1]
    assert find_zones(points, 1, weights=[0, 1, 9]).hubs.tolist() == [2]


def test_there_are_no_more_zones_than_places():
    assert find_zones([[0.1, 0.1]] * 5 + [[0.7, 0.3]] * 3, 6).of_points.tolist() == [0] * 5 + [1] * 3
