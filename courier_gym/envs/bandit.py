"""`BanditClassification-v0`: guess the class of one point, and hear only whether that was right."""

from typing import Any

import numpy as np
from gymnasium import spaces

from courier_gym.arrays import Array
from courier_gym.envs.core import DiscreteCore, Step
from courier_gym.envs.single import DiscreteEnv
from courier_gym.envs.vector import VectorEnv
from courier_gym.errors import CourierGymError, unknown
from courier_gym.parameters import check_number
from courier_gym.scenarios.datasets import Dataset, load_dataset
from courier_gym.sim import bandit as passes

MOST_DEALT = 500_000_000  # points times envs


class Bandit(DiscreteCore):
    public = (
        *("class_names", "feature_names", "feature_ranges", "column_ranges"),
        *("class_means", "pass_length", "table_summary"),
    )

    def __init__(
        self,
        count: int,
        dataset: Any = None,
        label: str | None = None,
        grid: int | None = None,
        shuffle: bool = True,
        split: str = "train",
        scenario: Any = None,
        **others: Any,
    ) -> None:
        for name in others:
            raise unknown("argument", name, ("dataset", "label", "grid", "shuffle", "split", "scenario"))
        if shuffle not in (True, False):
            raise CourierGymError(f"shuffle must be true or false, not {shuffle!r}.")
        super().__init__(count, split)
        self._data = data = load_dataset(_source(dataset, scenario), label)
        self._grid = None if grid is None else check_number("grid", grid, 2, 1000, whole=True)
        self._shuffle = bool(shuffle)
        self._points = data.test if split == "test" else data.train
        self._shown, self._labels = (
            self._observed(self._points.features),
            self._points.labels.astype(np.int64),
        )
        self._passes = np.zeros(count, passes.PASS)
        self._decks = _decks(count, len(self._labels))

        self.scenario_name, self.pass_length = data.name, len(self._labels)
        self.class_names, self.feature_names = data.class_names, data.feature_names
        self.table_summary = data.summary
        self.column_ranges = data.ranges  # as in the table, whatever the grid
        self.feature_ranges = (
            data.ranges if grid is None else np.outer([0.0, grid], np.ones_like(data.ranges[0]))
        )
        self.class_means = _class_means(self._observed(data.train.features), data.train.labels)
        self.observation_space = _space(data, self._grid)
        self.action_space = spaces.Discrete(len(data.class_names))
        self.observations = np.zeros((count, len(data.feature_names)), self._shown.dtype)

    def restart(self, chosen: Array) -> None:
        passes.start_chosen(self._passes, self._decks, self.keys, self._shuffle, chosen)
        self._show()

    def step(self, actions: Array, chosen: Array) -> None:
        passes.guess_chosen(
            self._passes, self._decks, self._labels, actions, chosen, self.rewards, self.terminated
        )
        self._show()

    def step_one(self, action: int) -> Step:
        point, reward, over = passes.guess_one(self._passes, self._decks, self._labels, action)
        return self._shown[point].copy(), reward, over, False, {}

    def has_points(self, observations: Array) -> bool:
        """Whether each observation is one of the dataset's points."""
        points = self._observed(np.vstack([self._data.train.features, self._data.test.features]))
        return all((points == obs).all(axis=1).any() for obs in observations)

    def parameters(self) -> dict[str, Any]:
        return {
            "dataset": self._data.name,
            "digest": self._data.digest,
            "grid": self._grid,
            "shuffle": self._shuffle,
        }

    def metrics(self, index: int) -> dict[str, float]:
        guesses, correct = self._passes[["guesses", "correct"]][index].item()
        return {"accuracy": correct / max(guesses, 1), "mistakes": float(guesses - correct)}

    def render(self, index: int, mode: str) -> Any:
        from courier_gym.render import bandit

        if mode == "ansi":
            return bandit.text(self._data, self._points.features, self._passes[index])
        return bandit.picture(self._data, self._points.features, self._passes[index], self._grid)

    def _observed(self, features: Array) -> Array:
        return features if self._grid is None else self._data.cells(features, self._grid)

    def _show(self) -> None:
        self._shown.take(self._passes["point"], axis=0, out=self.observations, mode="clip")


def _source(dataset: Any, scenario: Any) -> Any:
    """The command line's --scenario is the dataset."""
    if dataset is not None and scenario is not None:
        raise CourierGymError("give dataset or scenario, not both: here they are the same thing.")
    return next(source for source in (dataset, scenario, "three-groups") if source is not None)


def _decks(count: int, size: int) -> Array:
    if count * size > MOST_DEALT:
        raise CourierGymError(f"with {size:,} points, num_envs can be at most {MOST_DEALT // size:,}.")
    return np.zeros((count, size), np.int32)


def _class_means(observed: Array, labels: Array) -> Array:
    sums = [np.bincount(labels, column) for column in observed.T]
    return np.column_stack(sums) / np.bincount(labels)[:, None]


def _space(data: Dataset, grid: int | None) -> spaces.Space[Any]:
    if grid is not None:
        return spaces.MultiDiscrete([grid] * len(data.feature_names))
    low, span = data.ranges
    reach = np.vstack([low, low + span, data.train.features, data.test.features], dtype=np.float32)
    return spaces.Box(reach.min(axis=0), reach.max(axis=0))


class BanditEnv(DiscreteEnv):
    """`BanditClassification-v0`: an episode is one pass over labelled points.

    The observation is a point's features, the action a class, and the reward +1 if it is right and -1 if not.

    Args:
        render_mode: "ansi" for text, or "rgb_array" for a picture.
        **kwargs: `dataset` is a built-in name, a table's file, a DataFrame or `(features, labels)`;
            `scenario` is another name for it. `label` names the column of classes. `grid` cuts each feature
            into that many cells, which makes the observation discrete. `shuffle=False` keeps the points in
            their order. `split="test"` plays the held-out points.
    """

    core_type = Bandit


class BanditVectorEnv(VectorEnv):
    """`BanditClassification-v0` for `gym.make_vec`, with all passes stepped in one compiled call.

    Args:
        num_envs: How many passes are played side by side.
        render_mode: "ansi" for text, or "rgb_array" for a picture.
        autoreset_mode: "NextStep", "SameStep" or "Disabled", as in Gymnasium.
        max_episode_steps: Truncate a pass after this many guesses.
        disable_env_checker: Taken as `gym.make` takes it. No checker runs either way.
        **kwargs: The keywords of `BanditEnv`.
    """

    core_type = Bandit
