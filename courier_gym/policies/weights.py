"""What `train` saves: plain arrays, with the settings that made them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from courier_gym import storage
from courier_gym.arrays import Array


@dataclass(frozen=True, eq=False)
class Weights:
    agent: str
    env_id: str
    arrays: dict[str, Array]
    details: dict[str, Any] = field(default_factory=dict)  # the learner's own JSON values
    summary: str = ""  # what `courier-gym train` prints, such as a Q-table
    made_by: dict[str, Any] = field(default_factory=dict)  # command, seed and versions; `train` fills it

    def save(self, path: str | Path) -> None:
        storage.save(self, path)

    @classmethod
    def load(cls, path: str | Path) -> "Weights":
        return storage.load(cls, path)
