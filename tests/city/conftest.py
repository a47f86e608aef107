import pytest
from towns import EVERYTHING_ON, write_town


@pytest.fixture
def town(tmp_path):
    """The three-order town, as a Grubhub instance folder."""
    return write_town(tmp_path / "town")


@pytest.fixture(params=[{}, EVERYTHING_ON], ids=["switches off", "switches on"])
def switches(request):
    return request.param
