"""Gymnasium and PettingZoo environments for food-delivery courier allocation."""

import lazy_loader

from courier_gym.envs.catalog import register_envs

# The public names are listed in __init__.pyi and load on first use, so that Numba and PyTorch stay unloaded.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_envs()
