"""The manual names every parameter, feature, column, measure and agent of the city."""

import re
from pathlib import Path

import pytest
from city_views import COURIERS, DISPATCH, FLEET, REPOSITION, Game

from courier_gym import FLEET_COLUMNS
from courier_gym.envs.couriers import STATE_OF_COURIER, STATE_OF_ZONE
from courier_gym.policies.registry import registered_agents
from courier_gym.scenarios.city import city_parameters

DOCS = Path(__file__).parents[2] / "docs"
PAGES = {DISPATCH: "dispatch", REPOSITION: "reposition", FLEET: "fleet", COURIERS: "couriers"}


def section(page, heading):
    return (DOCS / f"{page}.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]


def missing(names, text):
    return [name for name in names if f"`{name}`" not in text]


def second_cells(text):
    return dict(re.findall(r"^\| `(\w+)` \| (\S+) \|", text, re.MULTILINE))


def shown(value):
    return str(value).lower() if value is None or isinstance(value, bool) else f"{value:g}"


def test_every_parameter_is_listed_with_its_default():
    assert second_cells(section("city", "Parameters")) == {
        name: shown(value) for name, value in city_parameters(Game(DISPATCH).env.core.city).items()
    }


def test_every_measure_part_and_column_is_listed(town):
    env = Game(DISPATCH, scenario=town).env
    assert not missing(env.metrics(), section("city", "Measures"))
    assert not missing(env.cost_parts(), section("city", "Cost and reward"))
    assert not missing(
        [*env.orders_table(), *env.couriers_table(), *env.moves_table()], section("city", "Tables")
    )


@pytest.mark.parametrize("view", PAGES)
def test_every_argument_and_agent_of_a_view_is_listed(view):
    env, page = Game(view).env, f"envs/{PAGES[view]}"
    own = {name: shown(value) for name, value in env.parameters().items() if name in env.core.own_arguments}
    listed = second_cells(section(page, "Arguments"))
    assert listed.keys() == {*env.core.own_arguments, "render_mode", *["max_cycles"] * (view == COURIERS)}
    assert own.items() <= listed.items()
    assert not missing(
        [spec.name for spec in registered_agents() if view in spec.env_ids], section(page, "Agents")
    )


@pytest.mark.parametrize("view", [DISPATCH, REPOSITION])
def test_every_feature_is_listed_with_its_scale(view):
    features, text = Game(view).env.features, section(f"envs/{PAGES[view]}", "Observation")
    scales = features.shared | features.per_action
    assert not missing(scales, text)
    assert second_cells(text).items() <= {
        (name, shown(scale) if scale else "flag") for name, scale in scales.items()
    }


def test_every_column_of_the_fleet_and_of_the_state_is_listed():
    tables = section("envs/fleet", "Observation").split("\n\n")
    for name, columns in FLEET_COLUMNS.items():
        (table,) = (table for table in tables if table.startswith(f"| `{name}`"))
        assert set(re.findall(r"`([A-Z_]+)`", table)) == set(columns.__members__)
    assert not missing([*STATE_OF_ZONE, *STATE_OF_COURIER], section("envs/couriers", "Observation"))
