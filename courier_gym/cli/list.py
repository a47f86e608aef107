"""`courier-gym list`."""


def command() -> None:
    """List the environments, scenarios and agents."""
    from courier_gym.envs.catalog import ENVS
    from courier_gym.formatting import text_table
    from courier_gym.policies.registry import agents_for
    from courier_gym.scenarios.loading import CITY_PRESETS
    from courier_gym.scenarios.zones import ZONE_PRESETS

    for env_id, listing in ENVS.items():
        agents = [
            {"agent": name, "learns": "yes" if spec.train else "", "what it does": spec.summary}
            for name, spec in agents_for(env_id).items()
        ]
        print(f"{env_id}: one step decides {listing.decides}\n")
        print(text_table(agents, left={"learns", "what it does"}), end="\n\n")
    print("Couriers-v0 (PettingZoo): every idle courier's zone at once, with CourierReposition-v0's agents\n")
    print(f"Cities: {', '.join(CITY_PRESETS)}, a folder written by `fit`, or a Grubhub instance folder")
    print(f"For CourierAllocation-v0 also: {', '.join(ZONE_PRESETS)}")
