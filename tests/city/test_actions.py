"""Masked and wrong actions, and days on which there is nothing to do."""

import gymnasium as gym
import numpy as np
import pytest
from city_views import COURIERS, DISPATCH, FLEET, PLAIN, REPOSITION, VIEWS, Game
from gymnasium.utils.env_checker import data_equivalence
from towns import write_town

from courier_gym import CourierGymError, couriers_v0, write_mdrp_solution

WRONG_CHOICES = [7, -1, 1.0, "1", None, np.array([1]), [0, 1]]
WRONG = {
    DISPATCH: WRONG_CHOICES,
    REPOSITION: WRONG_CHOICES,
    COURIERS: [[0, 0], {"nobody": 0}, *({"courier_1": 1, "courier_0": wrong} for wrong in WRONG_CHOICES)],
    FLEET: [
        1,
        {"asign": [(0, 0)]},
        {"assign": [0, 0]},
        {"assign": [(0, 0, 0)]},
        {"assign": [(0, 0), (1,)]},
        {"assign": [(0, 0.5)]},
        {"assign": [(0, np.nan)]},
        {"assign": [("c1", "o1")]},
        {"assign": [(0, 0)], "move": [(1, -1)]},
        {"assign": np.array([(0, 0), (0, 2**40)])},
    ],
}


def assert_play_on_alike(game, twin):
    assert data_equivalence(list(game.turns()), list(twin.turns()), exact=True)


@pytest.mark.parametrize(
    ("view", "masked", "nothing"),
    [
        (DISPATCH, 6, 0),
        (REPOSITION, 6, 0),
        (COURIERS, {"courier_0": 1}, {}),  # it is fetching
        (FLEET, {"assign": [(0, 1)]}, {}),  # the order is not yet placed
        (FLEET, {"assign": [(2, 0)]}, {}),
        (FLEET, {"move": [(0, 2)]}, {}),
        (FLEET, {"assign": [(0, 0), (1, 0)]}, {"assign": [(0, 0)]}),
        (FLEET, {"assign": [(0, 0)], "move": [(0, 1)]}, {"assign": [(0, 0)]}),
    ],
)
def test_a_masked_action_does_nothing_and_is_counted(town, view, masked, nothing):
    game, twin = (Game(view, PLAIN[view], scenario=town) for _ in range(2))
    game.step(masked)
    twin.step(nothing)
    assert_play_on_alike(game, twin)
    assert game.env.metrics() == twin.env.metrics() | {"invalid_actions": 1}


@pytest.mark.parametrize("view", [DISPATCH, REPOSITION, COURIERS])
def test_an_action_that_the_mask_allows_is_never_counted(view):
    assert Game(view, "random", scenario="storm").finish().env.metrics()["invalid_actions"] == 0


@pytest.mark.parametrize("view", VIEWS)
def test_a_wrong_action_is_refused_and_leaves_the_env_as_it_was(town, view):
    game, twin = (Game(view, PLAIN[view], scenario=town) for _ in range(2))
    for action in WRONG[view]:
        with pytest.raises(CourierGymError):
            game.step(action)
    assert_play_on_alike(game, twin)
    assert game.env.metrics() == twin.env.metrics()


def test_a_wrong_action_is_refused_in_its_own_turn(town):
    env = couriers_v0.env(scenario=town)
    env.reset(seed=0)
    with pytest.raises(CourierGymError, match="from 0 to 6"):
        env.step(7)
    for _ in env.agent_iter():
        env.step(None if env.last()[2] else 0)
    assert env.unwrapped.metrics()["avoidable_minutes"] == 7


def test_fleet_rows_may_be_floats_lists_or_views(town):
    spaced = np.zeros((2, 4), np.int64)[:1, ::2]
    frozen = np.broadcast_to(0, (1, 2))
    for rows in ([(0.0, 0.0)], np.zeros((1, 2), np.float32), np.zeros((1, 2), np.int32), spaced, frozen):
        game = Game(FLEET, scenario=town)
        game.step({"assign": rows, "move": []})
        assert game.env.orders_table()["outcome"].tolist() == ["assigned"]


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(
    "empty", [{"demand_scale": 0}, {"fleet": 0}, {"demand_scale": 0, "fleet": 0}], ids=str
)
@pytest.mark.filterwarnings("error")
def test_a_day_without_orders_or_couriers_ends_cleanly(town, tmp_path, view, empty):
    for scenario in ("tiny", town):
        game = Game(view, PLAIN[view], scenario=scenario, render_mode="rgb_array", **empty)
        steps, metrics = len(list(game.turns())) - 1, game.env.metrics()
        assert steps == 1 or ("fleet" not in empty and view != DISPATCH)
        assert (metrics["orders"] == 0) == ("demand_scale" in empty)
        assert (metrics["delivered"], metrics["avoidable_minutes"]) == (0, 120 * (metrics["orders"] > 0))
        assert game.total == pytest.approx(-metrics["cost"])
        assert game.env.render().any()
        assert game.env.moves_table().empty
        write_mdrp_solution(game.env, tmp_path)


@pytest.mark.parametrize("missing", ["orders", "couriers"])
def test_an_instance_may_list_no_orders_or_no_couriers(tmp_path, missing):
    metrics = Game(DISPATCH, scenario=write_town(tmp_path, **{missing: []})).finish().env.metrics()
    assert (metrics["orders"], metrics["delivered"]) == (3 * (missing == "couriers"), 0)


@pytest.mark.parametrize("view", VIEWS)
def test_a_step_after_the_end_asks_for_a_reset(town, view):
    game = Game(view, PLAIN[view], scenario=town).finish()
    with pytest.raises(gym.error.ResetNeeded):
        game.step({} if view in (FLEET, COURIERS) else 0)
