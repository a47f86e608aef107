"""A snapshot is all that is known and nothing else, and a day goes on from it."""

import copy
import dataclasses

import gymnasium as gym
import numpy as np
import pytest
from city_views import COURIERS, DISPATCH, FLEET, REPOSITION, VIEWS, Game
from gymnasium.utils.env_checker import data_equivalence
from towns import EVERYTHING_ON, awkward_town

from courier_gym import ActivityColumn, ClockColumn, CourierColumn, CourierGymError, PlacedColumn, StopColumn

TOWNS = [
    (seed, {"stacking": seed % 2 == 0, **awkward_town(seed, streets=seed % 3 == 0)}) for seed in range(6)
]


def mid_day(view, seed, town, agent="random", **settings):
    first = town["scenario"].days[0].orders["placed"][0]
    return Game(view, agent, seed, **town, **settings).until(first + 50)


def resumed(game, snapshot, seed):
    game.obs, game.info = game.env.reset(seed=seed, options={"snapshot": snapshot})
    game.total, game.is_over = 0.0, False
    return game


def scramble_hidden(env):
    """Every hidden number, and the unused rows of what is known."""
    rng, (known, hidden, _) = np.random.default_rng(0), env.core.simulation.worlds
    placed = known.clock["placed"][0]
    for records in (
        hidden.day,
        hidden.orders,
        hidden.couriers,
        known.orders[:, placed:],
        known.stops[:, 2 * placed :],
    ):
        for name in records.dtype.names:
            records[name] += rng.integers(1, 9, records[name].shape)
    hidden.forecasts[:] += 1


@pytest.mark.parametrize("view", VIEWS)
def test_hidden_state_changes_nothing_that_is_seen(view):
    def seen(game):
        env, core = game.env, game.env.core
        if view in (DISPATCH, REPOSITION):  # work the observation out again
            core.advance(np.full(1, -1), np.ones(1, bool))
        tables = [table.to_csv() for table in (env.orders_table(), env.couriers_table(), env.moves_table())]
        own = core._advance(np.zeros(core.roster_size, int), restart=True)[0] if view == COURIERS else None
        obs = core.observations.copy() if view in (DISPATCH, REPOSITION) else own
        return str(
            [obs is None or obs.tolist(), tables, env.metrics(), env.cost_parts(), core.render(0, "ansi")]
        ), env.snapshot()

    for seed, town in TOWNS:
        # The repositioning views go on to assign orders as they observe, and a decline would tell the key.
        settings = EVERYTHING_ON | {"declines": view in (DISPATCH, FLEET)}
        plain, scrambled = (mid_day(view, seed, town, **settings) for _ in range(2))
        for game in (plain, scrambled) if view == REPOSITION else ():
            game.env.core.out.turns["cursor"] -= 1
        if plain.is_over:
            continue
        scramble_hidden(scrambled.env)
        assert data_equivalence(seen(plain), seen(scrambled), exact=True)


def test_hidden_state_changes_no_future():
    for seed, town in TOWNS:
        plain, scrambled = (mid_day(FLEET, seed, town, **EVERYTHING_ON) for _ in range(2))
        scramble_hidden(scrambled.env)
        futures = [list(resumed(game, game.env.snapshot(), 5).turns()) for game in (plain, scrambled)]
        assert data_equivalence(*futures, exact=True)


def test_resuming_gives_the_same_snapshot_at_every_minute(switches):
    for seed, town in TOWNS:
        spare = gym.make(FLEET, **town, **switches)
        for turn in Game(FLEET, "random", seed, **town, **switches).turns():
            if turn.minute % 4 == 0 or turn.action is None:
                assert turn.obs in spare.observation_space
                again, _ = spare.reset(seed=1, options={"snapshot": turn.obs})
                assert [name for name in again if not np.array_equal(again[name], turn.obs[name])] == []


@pytest.mark.parametrize("view", VIEWS)
def test_without_chance_the_rest_of_the_day_is_played_as_it_was(view):
    """After the last order there is nothing to draw, once no new ones are expected."""
    for seed, town in TOWNS:
        day = town["scenario"].days[0]
        game = Game(view, "greedy", seed, **town, breaks=True, break_after_minutes=40).until(
            day.orders["placed"][-1]
        )
        if game.is_over:
            continue
        snapshot, before, cost = game.env.snapshot(), copy.deepcopy(game.obs), game.env.metrics()["cost"]
        snapshot["counts"][:] = 0
        future = resumed(copy.deepcopy(game), snapshot, 9)
        assert view == FLEET or data_equivalence(future.obs, before, exact=True)
        true, drawn = (one.finish().env.orders_table().set_index("order") for one in (game, future))
        assert drawn.equals(true.loc[drawn.index])
        assert (
            -future.total == pytest.approx(game.env.metrics()["cost"] - cost) == future.env.metrics()["cost"]
        )


def test_a_future_keeps_what_was_seen_and_draws_the_rest():
    game = Game(FLEET, "earliest-pickup", scenario="dinner-rush", late_share=0.6).until(1080)
    snapshot, placed = game.obs, game.obs["placed"][game.obs["placed"][:, PlacedColumn.STATUS] < 3]
    ids, ready, quoted = (placed[:, PlacedColumn[name]] for name in ("ID", "READY", "QUOTED"))
    tables = [
        resumed(game, snapshot, seed).finish().env.orders_table().set_index("order") for seed in (1, 1, 2)
    ]
    assert tables[0].equals(tables[1])
    for table in tables[1:]:
        known = table.loc[ids]
        assert table.index[: len(ids)].tolist() == ids.tolist()
        assert (table["placed"][len(ids) :] > 1080).all()
        assert (known["ready"] == ready)[ready <= 1080].all()
        assert (known["ready"] >= ready)[known["outcome"] == "delivered"].all()
        assert (known["dropoff"].dropna() > 1080).all()
    assert (ready > quoted).any()
    assert (tables[1].loc[ids, "ready"] != tables[2].loc[ids, "ready"]).any()
    assert len(tables[1]) != len(tables[2])


def test_later_orders_follow_the_day_so_far():
    env, spare = (gym.make(DISPATCH, day_spread=0.4) for _ in range(2))
    true, drawn = [], []
    for seed in range(12):
        env.reset(seed=seed)
        while env.unwrapped.core.simulation.minute() < 1080:
            env.step(1)
        true.append((env.unwrapped.core.simulation.days[0].orders["placed"] > 1080).sum())
        spare.reset(seed=seed, options={"snapshot": env.unwrapped.snapshot()})
        drawn.append((spare.unwrapped.core.simulation.days[0].orders["placed"] > 1080).sum())
    assert np.corrcoef(true, drawn)[0, 1] > 0.9
    assert np.mean(drawn) == pytest.approx(np.mean(true), rel=0.06)


def test_a_logged_days_later_orders_are_not_in_its_futures():
    seed, town = TOWNS[1]
    city, game = town["scenario"], mid_day(FLEET, seed, town)
    day = city.days[0]
    shorter = dataclasses.replace(day, orders=day.orders[day.orders["placed"] <= game.minute])
    other = Game(FLEET, "random", seed, **town | {"scenario": dataclasses.replace(city, days=(shorter,))})
    snapshot = game.obs
    for one in (game, other):
        one.agent.reset(0)
    first, second = (resumed(one, snapshot, 3).finish().env.orders_table() for one in (game, other))
    assert first.equals(second)
    assert (first["placed"] > snapshot["clock"][ClockColumn.MINUTE]).any()


@pytest.mark.parametrize("view", [DISPATCH, REPOSITION])
def test_each_sub_env_draws_the_future_of_a_single_env(view):
    game = Game(view, scenario="tiny").until(1100)
    snapshot, envs = game.env.snapshot(), gym.make_vec(view, 3, scenario="tiny")
    envs.reset(seed=4, options={"snapshot": snapshot})
    for index in range(3):
        game.env.reset(seed=4 + index, options={"snapshot": snapshot})
        for _ in range(5):
            game.env.step(1)
        if index == 0:
            steps = [envs.step(np.ones(3, int)) for _ in range(5)]
        assert data_equivalence(envs.unwrapped.snapshots()[index], game.env.snapshot(), exact=True)
    obs, _ = envs.reset(options={"snapshot": envs.unwrapped.snapshots()})
    assert (obs == steps[-1][0]).all()


def test_each_sub_env_goes_on_in_its_own_city_where_two_share_a_map():
    envs = gym.make_vec(DISPATCH, 2, scenario=["dinner-rush", "storm"]).unwrapped
    envs.reset(seed=0)
    envs.reset(options={"snapshot": envs.snapshots()[::-1]})
    assert [envs.core.simulation.city(index).name for index in range(2)] == ["storm", "dinner-rush"]
    with pytest.raises(CourierGymError, match="several have its map"):
        envs.reset(options={"snapshot": Game(DISPATCH, scenario="shortage").env.snapshot()})


@pytest.mark.parametrize(("view", "name"), [(DISPATCH, "asked_order"), (REPOSITION, "asked_at")])
def test_a_views_own_part_is_checked_before_the_day_is_touched(view, name):
    env = Game(view, scenario="tiny").until(750).env
    before = env.snapshot()
    with pytest.raises(CourierGymError, match=name):
        env.reset(options={"snapshot": before | {name: np.zeros(99)}})
    assert data_equivalence(env.snapshot(), before, exact=True)


def spoil(table, column, value):
    def change(snapshot):
        np.atleast_2d(snapshot[table])[0, column] = value

    return change


SPOILED = {
    "has no 'routes'": lambda snapshot: snapshot.pop("routes"),
    "cannot have the shape": lambda snapshot: snapshot.update(placed=snapshot["placed"][:, 1:]),
    "holds NaN": spoil("couriers", CourierColumn.X, np.nan),
    "RESTAURANT in its 'placed'": spoil("placed", PlacedColumn.RESTAURANT, 1000),
    "VEHICLE in its 'activities'": spoil("activities", ActivityColumn.VEHICLE, -1),
    "ID in its 'couriers'": spoil("couriers", CourierColumn.ID, 5000),
    "does not fit the order's courier": spoil("routes", StopColumn.COURIER, 190),
    "lacks a stop": lambda snapshot: snapshot.update(routes=snapshot["routes"][:-1]),
    "SINCE in its 'activities'": spoil("activities", ActivityColumn.SINCE, 3e6),
    "of another city": lambda snapshot: snapshot.update(zones=snapshot["zones"] + 1),
}


@pytest.mark.parametrize("problem", SPOILED)
def test_a_spoiled_snapshot_is_refused_and_the_day_goes_on(problem):
    game = Game(FLEET, "earliest-pickup").until(750)
    snapshot = game.env.snapshot()
    SPOILED[problem](snapshot)
    with pytest.raises(CourierGymError, match=problem):
        game.env.reset(seed=0, options={"snapshot": snapshot})
    assert data_equivalence(game.env.snapshot(), game.obs, exact=True)
