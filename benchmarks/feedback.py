"""The four demos of `courier-gym feedback`, and the README's animation of the first."""

from common import ROOT, publish

from courier_gym.feedback.lesson import Lesson, run_lesson
from courier_gym.feedback.pictures import write_gif
from courier_gym.scenarios.demos import DEMOS


def row(lesson: Lesson) -> dict[str, str]:
    labels, clusters, rewards = lesson.lanes.values()
    spread = lesson.spread
    return {
        "Demo": f"`{lesson.data.name}`",
        "Labels": f"{labels.correct}/4 after {labels.used}",
        "k-means": f"{clusters.correct}/4 in {clusters.steps} steps",
        "Rewards, seed 0": f"{rewards.correct}/4 after {rewards.steps} tries, {rewards.wrong} wrong",
        f"Mean of {spread.seeds:,} seeds": f"{spread.mean_correct:.2f}/4, {spread.mean_wrong:.1f} wrong",
        "Runs that score 0, 1, 2, 3, 4": ", ".join(map(str, spread.runs_by_score)),
    }


if __name__ == "__main__":
    lessons = [run_lesson(name) for name in DEMOS]
    write_gif(lessons[:1], ROOT / "docs" / "images" / "feedback.gif")
    publish("feedback", [row(lesson) for lesson in lessons])
