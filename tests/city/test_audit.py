import pytest
from audit import AuditError, audit, check_measures
from city_views import DISPATCH, VIEWS, Game
from towns import write_town

from courier_gym import CourierGymError, write_mdrp_solution

SOLUTION = {
    "assignments": "assignment_time pickup_time courier orders\n602 612 c1 o1 o2\n605 622 c2 o3\n",
    "orders": "order placement_time ready_time pickup_time dropoff_time courier\n"
    "o1 600 610 612 626 c1\no2 602 612 612 635 c1\no3 605 606 622 634 c2\n",
    "couriers": "courier departure_time origin destination\n"
    "c1 600 0 r1\nc1 614 r1 o1\nc1 628 o1 o2\nc2 605 0 r2\nc2 624 r2 o3\n",
}
# What the audit must say, and the replacements that spoil the solution.
SPOILED = {
    "cuts the service before a pickup": {"622": "621"},
    "leaves at 623, before it is free": {"c2 624": "c2 623", "634": "633"},
    "leaves at 627, before it is free": {"c1 628": "c1 627", "635": "634"},
    "leaves at 599, before it is free": {"c1 600": "c1 599"},
    "its replay gives": {"634": "632"},
    "collected before ready": {"602 612 c1": "602 611 c1"},
    "assigned before placed": {"602 612 c1": "601 612 c1"},
    "collected before assigned": {"605 622 c2": "623 622 c2"},
    "collected after the shift": {"622": "661", "624": "663", "634": "673"},
    "from several restaurants": {"o1 o2\n605 622 c2 o3": "o1 o2 o3"},
    "does not drive on to o2": {"c1 o1 o2": "c1 o2 o1"},
    "is not at r2": {"0 r2": "0 r1"},
    "leaves r1 while it is at o1": {"628 o1": "628 r1"},
    "drives empty to o3": {"605 622 c2 o3\n": ""},
    "list different orders": {"o3 605 606 622 634 c2\n": ""},
    "delivered twice": {"c1 o1 o2": "c1 o1 o1"},
    "do not stand together": {"c2 624 r2 o3\n": "c2 624 r2 o3\nc1 700 o2 r1\n"},
    "unknown courier": {"c2": "c3"},
}


def write_solution(folder, replacements):
    for name, text in SOLUTION.items():
        for old, new in replacements.items():
            text = text.replace(old, new)
        (folder / f"solution_info_{name}.txt").write_text(text)
    return folder


def test_the_written_solution_is_the_one_worked_out_by_hand(town, tmp_path):
    write_mdrp_solution(Game(DISPATCH, "earliest-pickup", scenario=town).finish().env, tmp_path)
    assert {name: (tmp_path / f"solution_info_{name}.txt").read_text() for name in SOLUTION} == SOLUTION


def test_the_audit_recomputes_the_measures(town, tmp_path):
    measures = audit(town, write_solution(tmp_path, {}))
    assert (measures["avoidable_minutes"], measures["click_to_door"], measures["undelivered"]) == (
        7,
        88 / 3,
        0,
    )
    with pytest.raises(AuditError, match="avoidable_minutes"):
        check_measures(measures, measures | {"avoidable_minutes": 6.99})


@pytest.mark.parametrize("problem", SPOILED)
def test_a_spoiled_solution_fails(town, tmp_path, problem):
    with pytest.raises(AuditError, match=problem):
        audit(town, write_solution(tmp_path, SPOILED[problem]))


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("agent", ["random", "greedy"])
@pytest.mark.parametrize("name", ["0o50t75s1p125", "1r50t100s2p100"])
def test_play_on_real_days_keeps_the_rules(data, tmp_path, view, agent, name):
    env = Game(view, agent, scenario=data / "grubhub" / name).finish().env
    write_mdrp_solution(env, tmp_path)
    measures = audit(data / "grubhub" / name, tmp_path)
    check_measures(measures, env.metrics())
    assert measures["delivered"] > 100


def test_no_solution_is_written_in_mid_day(town, tmp_path):
    with pytest.raises(CourierGymError, match="not over"):
        write_mdrp_solution(Game(DISPATCH, scenario=town).env, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"orders": [("o1", 0, 0, 600, "r9", 610)]}, "line 2: its restaurant is not in restaurants.txt"),
        ({"orders": [("o1", 0, 0, 600, "r1", 599)]}, "ready_time is before placement_time"),
        ({"orders": [("o1", 0, 0, 600.5, "r1", 610)]}, "placement_time must be a whole minute"),
        ({"orders": [("o1", "far", 0, 600, "r1", 610)]}, "far"),
        ({"couriers": [("c1", 0, 0, 600, 700)] * 2}, "line 3: this courier was listed before"),
        ({"couriers": [("c1", 0, 0, 600, 599)]}, "off_time is before on_time"),
        ({"terms": (0, 4, 4, 30, 90, 10, 15)}, "meters_per_minute must be from 1"),
        ({"restaurants": [("r1", 0, 0), ("r2", 9, 0), ("Total", 9, 0)]}, "line 4: a row of totals"),
        ({"restaurants": []}, "restaurants.txt"),
    ],
)
def test_a_broken_instance_is_refused_with_its_cause(tmp_path, changes, message):
    with pytest.raises(CourierGymError, match=message):
        Game(DISPATCH, scenario=write_town(tmp_path, **changes))
