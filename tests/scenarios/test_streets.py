"""Street distances, against sums worked by hand and against a slow, obvious Dijkstra."""

import gzip
import heapq
import itertools
import math
import sys
from collections import defaultdict

import numpy as np
import osmium
import pytest

import courier_gym
from courier_gym import CourierGymError
from courier_gym.scenarios import osm
from courier_gym.scenarios.osm import read_streets
from courier_gym.scenarios.streets import VEHICLES
from courier_gym.scenarios.travel import street_travel

METRES_A_DEGREE = 6_371_000 * math.pi / 180
#  4 -------- 3     A block of 1,000 by 400 metres, on the equator.
#  |          |
#  1 -------- 2
BLOCK = {1: (0, 0), 2: (1000, 0), 3: (1000, 400), 4: (0, 400)}
ROAD = {"highway": "residential"}


def write_osm(folder, ways, nodes=BLOCK, ways_first=False):
    points = [
        f'<node id="{node}" lat="{y / METRES_A_DEGREE:.7f}" lon="{x / METRES_A_DEGREE:.7f}"/>'
        for node, (x, y) in nodes.items()
    ]
    lines = [
        f'<way id="{number}">'
        + "".join(f'<nd ref="{node}"/>' for node in chain)
        + "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items())
        + "</way>"
        for number, (chain, tags) in enumerate(ways, 1)
    ]
    body = "\n".join(lines + points if ways_first else points + lines)
    (folder / "town.osm").write_text(f'<?xml version="1.0"?>\n<osm version="0.6">\n{body}\n</osm>\n')
    return folder / "town.osm"


def block(folder, south, **options):
    """The block, with these tags on its south side."""
    return write_osm(folder, [((1, 2), ROAD | south), ((2, 3, 4, 1), ROAD)], **options)


def there_and_back(path, vehicles=VEHICLES, ends=((0, 0), (1000, 0))):
    travel = street_travel(read_streets(path, (0, 0)), ends, vehicles)
    return [travel.metres(ends, ends[::-1], row).round().tolist() for row in range(len(vehicles))]


OPEN, EAST, WEST, SHUT = [1000, 1000], [1000, 1800], [1800, 1000], [1800, 1800]


@pytest.mark.parametrize(
    ("tags", "walking", "bicycle", "motorbike", "car"),
    [
        ({}, OPEN, OPEN, OPEN, OPEN),
        ({"oneway": "yes"}, OPEN, EAST, EAST, EAST),
        ({"oneway": "-1"}, OPEN, WEST, WEST, WEST),
        ({"oneway": "reversible"}, OPEN, SHUT, SHUT, SHUT),
        ({"junction": "roundabout"}, OPEN, EAST, EAST, EAST),
        ({"junction": "roundabout", "oneway": "no"}, OPEN, OPEN, OPEN, OPEN),
        ({"oneway": "yes", "oneway:bicycle": "no"}, OPEN, OPEN, EAST, EAST),
        ({"oneway": "yes", "cycleway": "opposite_lane"}, OPEN, OPEN, EAST, EAST),
        ({"oneway": "yes", "cycleway:left:oneway": "-1"}, OPEN, OPEN, EAST, EAST),
        ({"oneway:motor_vehicle": "yes"}, OPEN, OPEN, EAST, EAST),
        ({"highway": "motorway"}, SHUT, SHUT, EAST, EAST),
        ({"highway": "trunk", "motorroad": "yes"}, SHUT, SHUT, OPEN, OPEN),
        ({"highway": "cycleway"}, OPEN, OPEN, SHUT, SHUT),
        ({"highway": "footway", "access": "yes"}, OPEN, SHUT, SHUT, SHUT),
        ({"highway": "footway", "bicycle": "yes"}, OPEN, OPEN, SHUT, SHUT),
        ({"highway": "construction"}, SHUT, SHUT, SHUT, SHUT),
        ({"access": "private", "foot": "yes"}, OPEN, SHUT, SHUT, SHUT),
        ({"vehicle": "no"}, OPEN, SHUT, SHUT, SHUT),
        ({"motor_vehicle": "no", "motorcycle": "yes"}, OPEN, OPEN, OPEN, SHUT),
        ({"motor_vehicle": "agricultural;delivery"}, OPEN, OPEN, OPEN, OPEN),
    ],
)
def test_each_vehicle_obeys_its_own_tags(tmp_path, tags, walking, bicycle, motorbike, car):
    assert there_and_back(block(tmp_path, tags)) == [walking, bicycle, motorbike, car]


def test_doors_join_a_street_midway(tmp_path):
    # 30 to the street, 500 along it or 2,800 - 500 round the block, and 20 to the door.
    ends = ((200, -30), (700, 20))
    assert there_and_back(block(tmp_path, {"oneway": "yes"}), ["car"], ends) == [[550, 2350]]


def test_no_door_opens_onto_a_tunnel(tmp_path):
    # From 100 east of the west side, and not through the tunnel 50 below: 100 + 50 + 1,000.
    assert there_and_back(block(tmp_path, {"tunnel": "yes"}), ["car"], ((100, 50), (1000, 0))) == [
        [1150, 1150]
    ]


def test_a_street_with_no_way_back_is_not_used(tmp_path):
    ways = [((1, 2, 3, 4, 1), ROAD), ((2, 5), ROAD | {"oneway": "yes"})]
    path = write_osm(tmp_path, ways, BLOCK | {5: (1200, 0)})
    assert there_and_back(path, ["car"], ((0, 0), (1200, 0))) == [[1200, 1200]]


def test_files_from_overpass_an_editor_or_a_cut_are_read_alike(tmp_path):
    assert there_and_back(block(tmp_path, {"oneway": "yes"}, ways_first=True), ["car"]) == [EAST]
    ways = [((1, -2), ROAD | {"oneway": "yes"}), ((99, -2, 3, 4, 1, 98), ROAD), ((1, 97, -2), ROAD)]
    path = write_osm(tmp_path, ways, {-node if node == 2 else node: at for node, at in BLOCK.items()})
    (packed := tmp_path / "TOWN.OSM.GZ").write_bytes(gzip.compress(path.read_bytes()))
    assert there_and_back(path, ["car"]) == there_and_back(packed, ["car"]) == [EAST]


def test_a_door_off_the_streets_takes_the_detour(tmp_path):
    points = [(0, 0), (1000, 400), (0, -2000)]
    travel = street_travel(read_streets(block(tmp_path, {}), (0, 0)), points)
    assert (travel.locate(points) < 0).tolist() == [False, False, True]
    assert travel.metres(points[0], points[2]) == pytest.approx(2000 * 1400 / math.hypot(1000, 400), abs=1)
    assert travel.path(points[0], points[2]).tolist() == [[0, 0], [0, -2000]]


def dijkstra(arcs, start):
    reached, queue = {}, [(0.0, start)]
    while queue:
        metres, node = heapq.heappop(queue)
        if node not in reached:
            reached[node] = metres
            for other, length in arcs[node]:
                heapq.heappush(queue, (metres + length, other))
    return reached


def round_trips(arcs, hub, nodes):
    backwards = defaultdict(list)
    for start, ends in arcs.items():
        for end, length in ends:
            backwards[end].append((start, length))
    both = dijkstra(arcs, hub).keys() & dijkstra(backwards, hub).keys()
    return [node for node in nodes if node in both]


def agreed(travel, vehicle, arcs, spots, starts):
    """Compare every trip from `starts` to `spots`, which maps nodes to their positions."""
    for start in starts:
        reached = dijkstra(arcs, start)
        found = travel.metres(spots[start], list(spots.values()), vehicle)
        assert found == pytest.approx([reached[node] for node in spots], abs=0.5)


@pytest.mark.parametrize("seed", range(3))
def test_a_maze_of_one_way_streets_agrees_with_dijkstra(tmp_path, seed):
    rng, side = np.random.default_rng(seed), 14
    nodes = {
        1 + side * row + column: tuple(150 * np.array([column, row]) + rng.uniform(-40, 40, 2))
        for row, column in np.ndindex(side, side)
    }
    rim = [node for node in nodes if node % side < 2 or not side < node <= side * (side - 1)]
    ways, arcs = [], defaultdict(list)
    for one, other in itertools.combinations(nodes, 2):
        if other - one == side or (other - one == 1 and one % side):
            oneway = "no" if one in rim and other in rim else rng.choice(["no", "yes", "-1"])
            ways += [((one, other), ROAD | {"oneway": oneway})] * rng.choice([1, 2])  # some are mapped twice
            for start, end, against in ((one, other, "-1"), (other, one, "yes")):
                arcs[start] += [(end, math.dist(nodes[one], nodes[other]))] * int(oneway != against)
    spots = {node: nodes[node] for node in round_trips(arcs, 1, list(nodes)[::7])}
    travel = street_travel(
        read_streets(write_osm(tmp_path, ways, nodes), (0, 0)), list(spots.values()), ["car"]
    )
    assert len(spots) > 15
    agreed(travel, 0, arcs, spots, spots)
    for start, end in itertools.pairwise(spots.values()):
        drawn = np.linalg.norm(np.diff(travel.path(start, end), axis=0), axis=1).sum()
        assert drawn == pytest.approx(travel.metres(start, end), abs=0.01)


def test_monaco_agrees_with_dijkstra(data):
    """The check shares only the table of tags, which the first test holds to sums worked by hand."""
    path, origin, vehicles = data / "roads" / "monaco.osm.pbf", (43.74, 7.42), ("walking", "bicycle", "car")
    arcs, spots = {name: defaultdict(list) for name in vehicles}, {}
    for way in osmium.FileProcessor(path).with_locations().with_filter(osmium.filter.KeyFilter("highway")):
        tags = dict(way.tags)
        if not way.is_way() or tags["highway"] not in osm._HIGHWAYS:
            continue
        chain = [
            (node.ref, (node.lon - origin[1]) * math.cos(math.radians(origin[0])), node.lat - origin[0])
            for node in way.nodes
        ]
        for (one, *start), (other, *end) in itertools.pairwise(chain):
            metres = METRES_A_DEGREE * math.dist(start, end)
            for name in filter(lambda name: osm._may_enter(name, tags), vehicles):
                forwards, backwards = osm._directions(name, tags)
                arcs[name][one] += [(other, metres)] * forwards
                arcs[name][other] += [(one, metres)] * backwards
            if tags["highway"] == "residential" and not tags.keys() & {"tunnel", "bridge"}:
                spots[one] = METRES_A_DEGREE * np.array(start)
    streets, hub = read_streets(path, origin), min(spots, key=lambda node: np.hypot(*spots[node]))
    for name in vehicles:
        own = round_trips(arcs[name], hub, list(spots)[:: len(spots) // 30])
        assert len(own) > 20
        travel = street_travel(streets, [spots[node] for node in own], [name])
        agreed(travel, 0, arcs[name], {node: spots[node] for node in own}, own[::6])


def test_a_few_places_stand_for_many_doors():
    city = courier_gym.load_scenario("river")
    streets, restaurants, rng = city.map.travel.streets, city.map.restaurants[:20], np.random.default_rng(0)
    doors = rng.normal(0, 700, (6000, 2))
    travel = street_travel(streets, np.r_[doors, restaurants.repeat(300, axis=0)], most_places=200)
    assert len(travel.places) <= 200
    gaps, restaurant_gaps = (
        np.hypot(*(travel.places[travel.locate(at)] - at).T) for at in (doors, restaurants)
    )
    assert np.mean(travel.locate(doors) < 0) < 0.005
    assert np.median(gaps) < 100
    assert np.median(restaurant_gaps) == 0
    assert travel.distances.least_detour > 0.999


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.osm", None, "there is no file"),
        ("roads.geojson", b"{}", "must end in .pbf"),
        ("empty.osm.pbf", b"", "is damaged"),
        ("page.osm.pbf", b"<html>Not found</html>", "is damaged"),
        ("page.osm", b"<html>Not found</html>", "is damaged"),
        ("plain.osm.bz2", b'<osm version="0.6"/>', "is damaged"),
        ("cut.osm", b'<osm version="0.6"><node id="1" lat=', "is damaged"),
        ("odd.osm", b'<osm version="0.6"><node id="1" lat="north" lon="0"/></osm>', "is damaged"),
        ("bare.osm", b'<osm version="0.6"/>', "has no streets"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(CourierGymError, match=cause) as error:
        read_streets(tmp_path / name, (0, 0))
    assert name in str(error.value)


def test_streets_that_cannot_serve_say_why(tmp_path, monkeypatch):
    with pytest.raises(CourierGymError, match="not the positions of their nodes"):
        read_streets(write_osm(tmp_path, [((1, 2), ROAD)], {}), (0, 0))
    path = write_osm(tmp_path, [((1, 2), {"highway": "footway"})])
    with pytest.raises(CourierGymError, match="no round trip that is open to 'car'"):
        there_and_back(path, ["car"])
    with pytest.raises(CourierGymError, match="Did you mean 'motorbike'"):
        there_and_back(path, ["motorcycle"])
    for north in (5000, 50_000):
        with pytest.raises(CourierGymError, match=f"{north // 1000}.0 km from theirs"):
            there_and_back(path, ["walking"], [(500, north)])
    monkeypatch.setitem(osm.MOST_BYTES, ".osm", 10)
    with pytest.raises(CourierGymError, match="cut the city out"):
        read_streets(path, (0, 0))
    monkeypatch.setitem(sys.modules, "osmium", None)
    with pytest.raises(CourierGymError, match=r"courier-gym\[roads\]"):
        read_streets(path, (0, 0))


def test_a_city_on_roads_is_saved_with_them(tmp_path):
    def degrees(*points):
        return dict(zip(("lon", "lat"), np.transpose(points) / METRES_A_DEGREE, strict=True))

    orders = {"restaurant": 0, "placed": 600, "prep": 5, **degrees((0, 0), (0, -3000))}
    couriers = {"start": 600, "end": 700, "speed": 100, "vehicle": ["Car", "walking"]}
    roads = block(tmp_path, {"oneway": "yes"})
    with pytest.warns(UserWarning, match="0 of 1 restaurants and 1 of 2 doors are off the streets"):
        courier_gym.make_city(degrees((1000, 0)), orders, couriers, roads=roads).save(tmp_path / "city")
    travel = courier_gym.load_scenario(tmp_path / "city").map.travel
    assert travel.metres((0, 0), (-1000, 0), [0, 1]).round().tolist() == [1800, 1000]
    assert (len(travel.streets.lines()), travel.streets.credit) == (4, "© OpenStreetMap contributors")
    with pytest.raises(CourierGymError, match=r"line 2: on roads, a vehicle is walking or .*, not 'van'"):
        courier_gym.make_city(degrees((1000, 0)), orders, couriers | {"vehicle": ["car", "van"]}, roads=roads)
