"""How many couriers keep 90% of promises? For your own city, set SCENARIO to a folder written by `fit`."""

import courier_gym

SCENARIO = "dinner-rush"
TARGET = 0.9

evaluation = courier_gym.evaluate(
    "CourierDispatch-v0",
    ["earliest-pickup"],
    against="earliest-pickup",
    scenario=SCENARIO,
    sweep={"fleet_scale": [1, 0.6, 0.8, 0.9, 1.1, 1.2, 1.4]},
    episodes=10,
)
print(evaluation, end="\n\n")

# A log without shifts fits several fleets, and each has its own answer.
kept = {}
for result in evaluation.results:
    by_scale = kept.setdefault(result.settings.get("fleet"), {})
    by_scale[result.settings["fleet_scale"]] = result.metrics["promises_kept"]
for fleet, by_scale in kept.items():
    today = "today's shifts" if fleet is None else f"today's shifts, if those are {fleet} a day,"
    scale = min((scale for scale in by_scale if by_scale[scale] >= TARGET), default=max(by_scale))
    verdict = "keep" if by_scale[scale] >= TARGET else "still keep only"
    print(f"{scale:.0%} of {today} {verdict} {by_scale[scale]:.1%} of promises. Today: {by_scale[1]:.1%}.")
