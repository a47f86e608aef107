"""The rules of every environment, free of any RL or plotting library.

`bandit` and `zones` are the two small games. The rest is the city: its `state`, couriers' `routes`, the
search for `candidates`, the `minute`, the `cost`, `snapshots`, and the `records` of a day.
"""
