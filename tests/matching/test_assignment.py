import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from courier_baselines.city.assignment import INDEX_LINES, NUMBER_LINES, UNASSIGNED, solve
from courier_gym.toolkit import kernel


@kernel
def compiled_solve(starts, columns, gains, chosen, numbers, indices):
    solve(starts, columns, gains, chosen, numbers, indices)


@pytest.mark.parametrize("whole", [False, True], ids=["distinct gains", "many ties"])
def test_the_assignment_gains_as_much_as_scipys(whole):
    rng = np.random.default_rng(0)
    numbers, indices = np.zeros((NUMBER_LINES, 20)), np.zeros((INDEX_LINES, 20), np.int64)
    for _ in range(1000):
        shape = rng.integers(1, 20, 2)
        dense = rng.integers(-2, 5, shape).astype(float) if whole else rng.normal(1, 1, shape)
        listed = rng.random(shape) < rng.random()
        rows, columns = np.nonzero(listed)
        starts, chosen = np.searchsorted(rows, np.arange(shape[0] + 1)), np.zeros(shape[0], np.int64)
        compiled_solve(starts, columns.copy(), dense[listed], chosen, numbers, indices)

        taken = chosen[chosen != UNASSIGNED]
        assert rows[taken].tolist() == np.flatnonzero(chosen != UNASSIGNED).tolist()
        assert len(set(columns[taken])) == len(taken)
        worthwhile = np.maximum(dense, 0) * listed
        best = worthwhile[linear_sum_assignment(worthwhile, maximize=True)].sum()
        assert dense[listed][taken].sum() == pytest.approx(best)
