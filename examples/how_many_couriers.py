"""How many couriers keep 90% of promises? For your own city, set SCENARIO to a folder written by `fit`."""

import courier_gym

SCENARIO = "dinner-rush"
TARGET = 0.9

shifts = len(courier_gym.load_scenario(SCENARIO).rosters[0])
fleets = [round(shifts * percent / 100) for percent in range(80, 141, 10)]
evaluation = courier_gym.evaluate(
    "CourierDispatch-v0",
    ["earliest-pickup"],
    against="earliest-pickup",
    scenario=SCENARIO,
    sweep={"fleet": fleets},
    episodes=10,
)
print(evaluation)

kept = {result.settings["fleet"]: result.metrics["promises_kept"] for result in evaluation.results}
enough = [fleet for fleet in fleets if kept[fleet] >= TARGET]
if enough:
    print(f"\n{enough[0]} shifts a day keep {kept[enough[0]]:.1%} of promises. The scenario has {shifts}.")
else:
    print(f"\nEven {fleets[-1]} shifts a day keep only {kept[fleets[-1]]:.1%} of promises.")
