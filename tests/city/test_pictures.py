import gymnasium as gym
import numpy as np
import pytest
from city_views import COURIERS, DISPATCH, FLEET, Game
from matplotlib.path import Path
from PIL import Image, ImageSequence
from towns import write_town

from courier_gym.cli.main import main
from courier_gym.envs.catalog import ENVS
from courier_gym.render.city import SIDE, ground_of, scene_of
from courier_gym.render.film import MOST_FRAMES, Film


def test_couriers_are_drawn_along_their_trips(town):
    # c1 left r1 at 614 for o1, 1,000 metres north, and has all its orders. c2 left for r2 at 605.
    game = Game(
        FLEET, "earliest-pickup", scenario=write_town(town, couriers=with_an_idler()), render_mode="rgb_array"
    )
    scene = scene_of(game.until(617).env.core.simulation, 0)
    assert scene.couriers[:2] == pytest.approx(np.array([[0, 300], [2000, 300]]))
    assert (scene.clock, scene.courier_kinds.tolist(), scene.order_ids.tolist()) == ("10:17", [3, 2, 0], [2])
    column, row = (ground_of(scene.map).unit(scene.couriers[0]) * SIDE).round().astype(int)
    assert game.env.render()[row, column].tolist() == [0x3D, 0xDC, 0x97]


def test_a_stacked_route_shows_its_stops(town):
    # The only courier gets all three orders, from both restaurants, before its first pickup.
    scenario = write_town(town, couriers=with_an_idler()[::2])
    game = Game(FLEET, "earliest-pickup", scenario=scenario, stacking=True, render_mode="rgb_array").until(
        606
    )
    scene = scene_of(game.env.core.simulation, 0)
    assert sorted(scene.stops[~scene.is_dropoff].tolist()) == [[0, 0], [0, 0], [2000, 0]]
    assert sorted(scene.stops[scene.is_dropoff].tolist()) == [[0, 1000], [0, 1500], [2000, -800]]
    assert (scene.later.pieces[1:, 0] == scene.later.pieces[:-1, 1]).all()
    column, row = (ground_of(scene.map).unit(np.array([2000, -800])) * SIDE).round().astype(int)
    red, green, _ = game.env.render()[row, column + 3].tolist()
    assert green > 2 * red


def test_couriers_cross_the_river_only_on_bridges():
    game, crossing = Game(FLEET, "earliest-pickup", scenario="river", render_mode="ansi"), 0
    streets = game.env.map.travel.streets
    water, bridges = Path(streets.water), streets.lines()[streets.doorless].mean(axis=1)
    for minute in range(720, 780, 3):
        scene = scene_of(game.until(minute).env.core.simulation, 0)
        points = np.concatenate([scene.couriers, scene.under_way.pieces.mean(axis=1)])
        wet = points[water.contains_points(points)]
        assert (np.linalg.norm(wet[:, None] - bridges, axis=2).min(axis=1) < 150).all()
        crossing += len(wet)
    assert crossing > 20
    assert game.env.render().count("~") > 30


def with_an_idler():
    """The third is too far away to be of use, and keeps every minute a decision."""
    return [("c1", 0, 300, 600, 720), ("c2", 2000, 1500, 600, 660), ("c3", 90_000, 0, 600, 720)]


def test_the_text_has_the_clock_the_score_and_a_legend(town):
    game = Game(FLEET, "earliest-pickup", scenario=town, render_mode="ansi")
    assert "+ under 15 min old (1)" in game.env.render()
    text = game.until(640).env.render()
    assert text.startswith(
        "10:40  town\n7.0 avoidable minutes an order\n3 delivered, 0 lost or cancelled, 67%"
    )
    assert "".join(line for line in text.splitlines() if line.startswith("|")).count("i") == 2


def test_the_heat_adds_up_to_the_forecast():
    scene = scene_of(Game(DISPATCH).until(1100).env.core.simulation, 0)
    ground = ground_of(scene.map)
    assert ground.heat(scene.forecast).mean() * (ground.metres / 1000) ** 2 == pytest.approx(
        4 * scene.forecast.sum(), rel=0.01
    )


def test_a_crowded_city_and_a_long_name_fit_the_picture(tmp_path):
    small = Game(DISPATCH, scenario=write_town(tmp_path / ("W" * 80)), render_mode="rgb_array").finish()
    crowded = Game(DISPATCH, "earliest-pickup", fleet=6000, render_mode="rgb_array").until(1100)
    pictures = [game.env.render() for game in (small, crowded)]
    assert [picture.shape for picture in pictures] == [(544, 800, 3)] * 2
    assert all((picture[:, -8:] == picture[0, -1]).all() for picture in pictures)


@pytest.mark.parametrize("view", [DISPATCH, COURIERS])
@pytest.mark.filterwarnings("ignore:.*HumanRendering")
def test_a_window_shows_the_same_picture(town, monkeypatch, view):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    import pygame

    from courier_gym import couriers_v0

    kwargs = {"scenario": town, "render_mode": "human"}
    env = couriers_v0.parallel_env(**kwargs) if view == COURIERS else gym.make(view, **kwargs)
    env.reset(seed=0)
    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    assert (shown == env.unwrapped.core.render(0, "rgb_array")).all()
    env.close()


@pytest.mark.parametrize("env_id", ENVS)
def test_watch_films_every_env(town, tmp_path, env_id):
    city = ["--scenario", str(town), "--to", "10:40"] if ENVS[env_id].is_city else []
    assert main(["watch", env_id, *city, "--out", str(tmp_path / "day.gif")]) == 0
    with Image.open(tmp_path / "day.gif") as film:
        assert film.n_frames > 1


def test_frames_last_as_long_as_their_minutes(town, tmp_path):
    options = ["--agent", "earliest-pickup", "--scenario", str(town), "--out", str(tmp_path / "day.gif")]
    assert main(["watch", DISPATCH, *options]) == 0
    with Image.open(tmp_path / "day.gif") as film:
        # Decisions at 600, 602 and 605, then the night cut short, and the final score.
        assert [frame.info["duration"] for frame in ImageSequence.Iterator(film)] == [200, 300, 1000, 1500]


def test_a_long_film_is_thinned_evenly():
    film = Film(100)
    for time in range(5000):
        film.offer(time, lambda: np.zeros((2, 2, 3), np.uint8))
        assert len(film.frames) <= MOST_FRAMES
    assert list(film.frames) == list(range(0, 5000, 32))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([DISPATCH, "--from", "noon"], "--from takes a time such as 18:30"),
        ([DISPATCH, "--from", "19:00", "--to", "18:00"], "is after"),
        ([DISPATCH, "--scenario", "tiny", "--to", "3:00"], "nothing is decided"),
        ([DISPATCH, "--agent", "gredy"], "Did you mean 'greedy'"),
        ([DISPATCH, "--seed", "-1"], "--seed must be"),
        (["CourierAllocation-v0", "--to", "12:00"], "has none"),
        ([COURIERS], "CourierReposition-v0"),
    ],
)
def test_watch_refuses_bad_options_and_writes_nothing(tmp_path, capsys, options, message):
    assert main(["watch", *options, "--out", str(tmp_path / "day.gif")]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
