import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def orders():
    """Sixty orders in Helsinki from 10 to 15 March, on local time."""
    rng = np.random.default_rng(0)
    minutes = 1440 * (np.arange(60) // 10) + np.tile(np.arange(10), 6) * 80 + 700
    placed = pd.Timestamp("2024-03-10") + pd.to_timedelta(minutes, "min")
    venue = rng.integers(0, 4, 60)
    return pd.DataFrame(
        {
            "order_id": np.arange(60),
            "placed_at": placed,
            "restaurant": np.array(["=1+1", "<script>", "Café", "Grill, Bar"])[venue],
            "restaurant_lat": 60.161 + venue / 100,
            "restaurant_lon": 24.931 + venue / 100,
            "customer_lat": rng.uniform(60.15, 60.2, 60).round(3),
            "customer_lon": rng.uniform(24.9, 25.0, 60).round(3),
            "delivered_at": placed + pd.to_timedelta(rng.integers(25, 60, 60), "min"),
            "order_value": rng.uniform(8, 60, 60).round(2),
        }
    )


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="orders.csv", **options):
        frame.to_csv(tmp_path / name, index=False, **options)
        return tmp_path / name

    return save


@pytest.fixture
def assert_same():
    def check(one, other):
        pd.testing.assert_frame_equal(one.orders, other.orders, check_exact=True)
        assert one.days == other.days
        assert one.restaurants.tolist() == other.restaurants.tolist()

    return check
