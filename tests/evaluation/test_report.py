import numpy as np
import pytest

from courier_gym import evaluate, write_report
from courier_gym.evaluation.comparison import guardrails
from courier_gym.evaluation.playing import Episode
from courier_gym.evaluation.statistics import Sample

HOSTILE = "<script>alert(1)</script> $x$ =1+1"


def days(zone_minutes, tail, lost):
    noise = np.random.default_rng(round(tail + sum(zone_minutes))).normal(0, 0.1, (20, 2))
    metrics = {"click_to_door_p90": tail, "undelivered": lost}
    episodes = [Episode(0, 0, 1, 0, metrics, {"zone": [[1, 1], zone_minutes + day]}) for day in noise]
    return Sample([episodes], range(20), np.ones(20))


def test_a_win_is_flagged_for_what_it_makes_clearly_worse():
    incumbent = days([9, 5], tail=50, lost=0.01)
    assert guardrails(days([2, 5], tail=45, lost=0.01), incumbent, 1, by_zone=True) == ()
    tail, lost, zone = guardrails(days([2, 7], tail=53, lost=0.03), incumbent, 1, by_zone=True)
    assert tail.endswith("rises by 3.00 minutes") and lost.endswith("rises by 2.00 points")
    assert zone.startswith("zone 1 gets")


def test_service_by_zone_hour_and_segment_adds_up_to_the_day():
    row = evaluate("CourierDispatch-v0", ["greedy"], scenario="tiny", episodes=1)["greedy"]
    details = row.sample.episodes[0][0].details
    for kind in ("zone", "hour", "segment"):
        orders, minutes = np.sum(details[kind], axis=1)
        assert (orders, minutes / orders) == pytest.approx(
            (row.metrics["orders"], row.metrics["avoidable_minutes"])
        )
    assert sum(details["click_to_door"]) == row.metrics["delivered"]


def test_the_page_opens_with_the_verdict_and_replays_the_worst_day(tmp_path, open_page):
    result = evaluate("CourierDispatch-v0", {HOSTILE: "random"}, scenario="tiny", episodes=8, against="stay")
    write_report(result, tmp_path / "report.html")
    losses = result[HOSTILE].sample.values("avoidable_minutes") - result["stay"].sample.values(
        "avoidable_minutes"
    )
    for width in (375, 1200):
        page = open_page(tmp_path / "report.html", width)
        assert page.inner_text(".notice strong").startswith(HOSTILE)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    for heading in ("League table", "Delivery times", "zone and segment", "Courier earnings"):
        assert heading in page.inner_text("main")
    assert f"seed {losses.argmax()}." in page.inner_text("main")
    before = page.get_attribute("img[data-frames]", "src")
    page.press("#moment", "Home")
    assert page.get_attribute("img[data-frames]", "src") != before


def test_a_page_holds_sweeps_shadows_and_guards_and_needs_no_incumbent(tmp_path):
    study = {"episodes": 5, "sweep": {"idle_cost": [3, 6]}}
    write_report(
        evaluate("CourierAllocation-v0", ["random"], shadow=True, guard=True, **study), tmp_path / "a.html"
    )
    write_report(evaluate("CourierAllocation-v0", ["greedy"], **study), tmp_path / "b.html")
    assert all(
        part in (tmp_path / "a.html").read_text() for part in ("What if", "Shadow run", "guarded agent")
    )
    assert "No verdict" in (tmp_path / "b.html").read_text()


def test_the_verdict_carries_the_flag(tmp_path):
    # The reward does not count an order that a full zone turns away, and the optimum makes use of that.
    result = evaluate("CourierAllocation-v0", ["optimal"], episodes=2000)
    write_report(result, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "optimal beats greedy, but not for everyone" in page
    assert "Clearly worse: the share of orders turned away" in page
