"""Finding the few couriers who are best for an order, without asking them all.

The board has a column for each courier on duty, with what `own_trip` needs side by side, so that the
processor takes several at once. `post` alone writes it, from the courier's plan. A large fleet's columns are
sorted into blocks of neighbours, each with the box that holds their routes. A search visits blocks from the
most promising on, until no other can hold a better courier, and so finds just what asking everyone would.
"""

import math

import numpy as np

from courier_gym.arrays import Array, Record
from courier_gym.jit import inlined, prefetch, subkernel
from courier_gym.scenarios.distances import Distances, metres_between, trip_metres
from courier_gym.sim.routes import (
    CHEAPEST,
    NO_OFFER,
    Offer,
    Request,
    cheapest_insertion,
    own_trip,
    quote,
    request_of,
    route_start,
)
from courier_gym.sim.state import IDLE, NEVER, NONE, OFF, ROW_BITS, Indexes, Known

BOARD_LINES, BLOCK_LINES, SCRATCH_LINES = 11, 6, 3
FREE_AT, X, Y, SPEED, LAST_MINUTE, IS_IDLE, DECLINED, OPEN_RESTAURANT, ROW, PLACE, VEHICLE = range(
    BOARD_LINES
)
WEST, EAST, SOUTH, NORTH, SOONEST, HAS_IDLE = range(BLOCK_LINES)
KEYS, BEST, BOUNDS = range(SCRATCH_LINES)
BLOCK = 48  # columns
LANES = 16  # keys are padded to a multiple of this, which the processor compares at once
_ANY_RESTAURANT = -2  # with stacking, of a route that has a gap for a pickup
_FEW = 320  # couriers, up to whom one pass over all is quicker than blocks

UNRANKED = 1 << 62
ROW_MASK = (1 << ROW_BITS) - 1
_METRE_BITS = 24
_METRE_MASK = ((1 << _METRE_BITS) - 1) << ROW_BITS
_MOST_MINUTES = (UNRANKED >> (_METRE_BITS + ROW_BITS)) - 1
_MOST_METRES = float((1 << _METRE_BITS) - 1)


@inlined
def rank_key(minutes: int, metres: float, row: int) -> int:
    """A whole number that sorts by minutes, then by whole metres, then by row."""
    key = (((min(minutes, _MOST_MINUTES) << _METRE_BITS) | int(min(metres, _MOST_METRES))) << ROW_BITS) | row
    return key if minutes < NEVER else UNRANKED


@inlined
def _minutes_of(key: int) -> int:
    minutes = key >> (_METRE_BITS + ROW_BITS)
    return minutes if minutes < _MOST_MINUTES else NEVER


@subkernel
def least_keys(keys: Array, count: int, best: Array) -> int:
    """Fill `best` with the least of the first `count` keys, in order. Returns how many are ranked."""
    padded = (count + LANES - 1) // LANES * LANES
    for place in range(count, padded):
        keys[place] = UNRANKED
    floor, found = 0, 0
    while found < len(best):
        # Unsigned, a key below the floor wraps round to the top, so a pass is a plain minimum.
        above = np.uint64(UNRANKED - floor)
        for row in range(padded):
            above = min(above, np.uint64(keys[row] - floor))
        least = floor + int(np.int64(above))
        if least == UNRANKED:
            break
        best[found], floor, found = least, least + 1, found + 1
    for place in range(found, len(best)):
        best[place] = UNRANKED
    return found


@inlined
def add_column(index: Indexes, courier: Record) -> None:
    """Make room on the board for a courier who comes on duty."""
    column = courier.column = index.header.columns
    index.header.columns += 1
    if column % BLOCK == 0:
        box = index.blocks[:, column // BLOCK]
        box[WEST], box[EAST], box[SOUTH], box[NORTH] = math.inf, -math.inf, math.inf, -math.inf
        box[SOONEST], box[HAS_IDLE] = NEVER, 0.0


@subkernel
def post(known: Known, index: Indexes, number: int) -> None:
    """Bring a courier's column up to date."""
    courier, board = known.couriers[number], index.board
    column = courier.column
    is_open = courier.has_room and courier.stage != OFF
    board[FREE_AT, column] = courier.free_at if is_open else NEVER
    board[X, column], board[Y, column], board[SPEED, column] = courier.free_x, courier.free_y, courier.speed
    board[LAST_MINUTE, column], board[IS_IDLE, column] = courier.off, courier.stage == IDLE
    board[DECLINED, column], board[ROW, column] = courier.declined, courier.row
    restaurant = NONE if courier.open_stop == NONE else known.stops[courier.open_stop].restaurant
    has_gap = known.rules.stacking and is_open and courier.stop_count > courier.committed
    board[OPEN_RESTAURANT, column] = _ANY_RESTAURANT if has_gap else restaurant
    if len(known.distances.by_east):
        board[PLACE, column], board[VEHICLE, column] = courier.free_place, courier.vehicle
    index.header.changes += 1
    index.header.blanks += courier.stage == OFF
    if index.header.has_blocks and is_open:
        _widen(known, courier, index.blocks[:, column // BLOCK])


@subkernel
def _widen(known: Known, courier: Record, box: Array) -> None:
    """Take in every point from which the courier could turn to a new order. A box never shrinks."""
    x, y, soonest, following = courier.free_x, courier.free_y, courier.free_at, NONE
    if known.rules.stacking and courier.route != NONE:
        x, y, soonest, following = courier.x, courier.y, route_start(known, courier).time, courier.route
    box[SOONEST], box[HAS_IDLE] = (
        min(box[SOONEST], soonest),
        max(box[HAS_IDLE], 1.0 * (courier.stage == IDLE)),
    )
    while True:
        box[WEST], box[EAST] = min(box[WEST], x), max(box[EAST], x)
        box[SOUTH], box[NORTH] = min(box[SOUTH], y), max(box[NORTH], y)
        if following == NONE:
            return
        x, y, following = known.stops[following].x, known.stops[following].y, known.stops[following].next


@subkernel
def _rebuild_board(known: Known, index: Indexes) -> None:
    """Drop the blank columns and, in a large fleet, put neighbours side by side."""
    header, count, order = index.header, known.clock.on_duty, index.scratch[KEYS]
    header.columns, header.has_blocks = 0, count > _FEW
    if header.has_blocks:
        _sort_by_place(known, index, order)
    for place in range(count):
        number = index.on_duty[order[place] if header.has_blocks else place]
        add_column(index, known.couriers[number])
        post(known, index, number)
    header.blanks = header.changes = 0


@subkernel
def _sort_by_place(known: Known, index: Indexes, order: Array) -> None:
    """A counting sort of the rows, along strips that run east and west by turns."""
    count, cells, starts = known.clock.on_duty, index.scratch[BEST], index.scratch[BOUNDS]
    west, east, south, north = math.inf, -math.inf, math.inf, -math.inf
    for zone in known.zones:
        west, east, south, north = (
            min(west, zone.x),
            max(east, zone.x),
            min(south, zone.y),
            max(north, zone.y),
        )
    strips = int(math.sqrt(count / BLOCK)) + 1
    steps = count // strips
    for cell in range(strips * steps + 1):
        starts[cell] = 0
    for row in range(count):
        courier = known.couriers[index.on_duty[row]]
        strip = int(min(max((courier.free_y - south) / (north - south + 1.0), 0.0) * strips, strips - 1))
        step = int(min(max((courier.free_x - west) / (east - west + 1.0), 0.0) * steps, steps - 1))
        cells[row] = strip * steps + (steps - 1 - step if strip % 2 else step)
        starts[cells[row] + 1] += 1
    for cell in range(strips * steps):
        starts[cell + 1] += starts[cell]
    for row in range(count):
        order[starts[cells[row]]] = row
        starts[cells[row]] += 1


@subkernel
def find_candidates(known: Known, index: Indexes, order: int, found: Array) -> int:
    """Fill `found` with the couriers of least price, then least distance, and return how many there are.

    Where there is room for two, the last place goes to the nearest idle courier if it has no other.
    """
    header, on_duty = index.header, known.clock.on_duty
    worn = header.changes > on_duty // 2 if header.has_blocks else on_duty > _FEW
    if worn or header.blanks > LANES:
        _rebuild_board(known, index)
    request, best, keys = request_of(known, order), index.scratch[BEST][: len(found)], index.scratch[KEYS]
    blocks = _bound_blocks(known, index, request) if header.has_blocks else 0
    for place in range(len(best)):
        best[place] = UNRANKED
    count, nearest_idle = 0, UNRANKED if len(found) > 1 else 0
    block = _next_block(index, blocks, UNRANKED, nearest_idle) if blocks else 0
    while block != NONE:
        first = block * BLOCK
        last = min(first + BLOCK, header.columns) if blocks else header.columns
        least, idle = _rank_own_trips(known, index, request, first, last)
        nearest_idle = min(nearest_idle, idle)
        if least < best[-1]:
            for place in range(count):
                keys[last - first + place] = best[place]
            count = least_keys(keys, last - first + count, best)
        if known.rules.stacking:
            count = _rank_insertions(known, index, request, (first, last, _ANY_RESTAURANT), best, count)
        block = _next_block(index, blocks, best[-1], nearest_idle) if blocks else NONE
    if not known.rules.stacking:
        restaurant, bundles = known.stops[2 * order].restaurant, 0
        for column in range(header.columns):
            bundles += index.board[OPEN_RESTAURANT, column] == float(restaurant)
        if bundles:
            count = _rank_insertions(known, index, request, (0, header.columns, restaurant), best, count)

    idle_row = NONE if count < 2 or nearest_idle == UNRANKED else nearest_idle & ROW_MASK
    for place in range(len(found)):
        found[place] = index.on_duty[best[place] & ROW_MASK] if place < count else NONE
        idle_row = NONE if place < count and best[place] & ROW_MASK == idle_row else idle_row
    for number in found[:count]:
        prefetch(known.couriers[number])
    if idle_row != NONE:
        found[count - 1], best[count - 1] = index.on_duty[idle_row], UNRANKED
    return count


@inlined
def candidate_offer(known: Known, index: Indexes, request: Request, found: Array, place: int) -> Offer:
    """The offer behind `found[place]`, just after `find_candidates`. Its rank spares most of the search."""
    price = _minutes_of(index.scratch[BEST, place])
    return quote(known, request, known.couriers[found[place]], price, (CHEAPEST, CHEAPEST))


@subkernel
def _rank_own_trips(known: Known, index: Indexes, request: Request, first: int, last: int) -> tuple[int, int]:
    """Key these columns by the order as a trip of its own. Returns the least, and the nearest idle."""
    restaurant = float(known.stops[2 * request.order].restaurant)
    distances, board, trips = known.distances, index.board, index.trips
    if not len(distances.by_east):
        return _rank_columns(distances, False, index, request, restaurant, first, last)
    for column in range(first, last):  # looked up first, so that the rest can be worked out several at a time
        vehicle, end = (
            int(board[VEHICLE, column]),
            (board[X, column], board[Y, column], int(board[PLACE, column])),
        )
        trips[0, column] = trip_metres(distances, vehicle, end, request.restaurant)
        trips[1, column] = trip_metres(distances, vehicle, request.restaurant, request.door)
    return _rank_columns(distances, True, index, request, restaurant, first, last)


@inlined
def _rank_columns(
    distances: Distances,
    by_table: bool,
    index: Indexes,
    request: Request,
    restaurant: float,
    first: int,
    last: int,
) -> tuple[int, int]:
    """Each call is compiled for its own `by_table`, so that the loop has no branch."""
    board, trips, keys, least, nearest_idle = (
        index.board,
        index.trips,
        index.scratch[KEYS],
        UNRANKED,
        UNRANKED,
    )
    x, y, detour = request.restaurant[0], request.restaurant[1], distances.detour
    direct = metres_between(x, y, request.door[0], request.door[1]) * detour
    for place in range(np.uint64(last - first)):
        column = np.uint64(first) + place  # unsigned, or each read would test for a negative index
        metres = (
            trips[0, column]
            if by_table
            else metres_between(board[X, column], board[Y, column], x, y) * detour
        )
        loaded = trips[1, column] if by_table else direct
        free_at, off, row = (
            int(board[FREE_AT, column]),
            int(board[LAST_MINUTE, column]),
            int(board[ROW, column]),
        )
        price = own_trip(request, metres, loaded, board[SPEED, column], free_at, off).price
        is_barred = (board[DECLINED, column] == request.order) | (
            board[OPEN_RESTAURANT, column] == restaurant
        )
        key = keys[place] = UNRANKED if is_barred else rank_key(price, metres, row)
        is_idle = (key != UNRANKED) & (board[IS_IDLE, column] == 1.0)
        least, nearest_idle = (
            min(least, key),
            min(nearest_idle, rank_key(0, metres, row) if is_idle else UNRANKED),
        )
    return least, nearest_idle


@subkernel
def _rank_insertions(
    known: Known, index: Indexes, request: Request, among: tuple[int, int, int], best: Array, count: int
) -> int:
    """Let couriers into `best` by an insertion. `among` is a range of columns, and their open restaurant."""
    board, (first, last, restaurant) = index.board, among
    columns, listed = index.scratch[KEYS], 0
    for column in range(first, last):  # listed first, since a branch for each courier costs more
        columns[listed] = column
        listed += (board[OPEN_RESTAURANT, column] == restaurant) & (board[DECLINED, column] != request.order)
    for column in columns[:listed]:
        bound, row = _minutes_of(best[-1]), int(board[ROW, column])
        courier = known.couriers[index.on_duty[row]]
        offer = cheapest_insertion(known, request, courier, NO_OFFER, bound, (CHEAPEST, CHEAPEST))
        key = rank_key(offer.price, offer.metres, row)
        if key < best[-1]:
            place = 0
            while place < min(count, len(best) - 1) and best[place] & ROW_MASK != row:
                place += 1  # to its own key, or else to the first free place or the last
            count, key = max(count, place + 1), min(key, best[place])
            while place > 0 and best[place - 1] > key:
                best[place], place = best[place - 1], place - 1
            best[place] = key
    return count


@subkernel
def _bound_blocks(known: Known, index: Indexes, request: Request) -> int:
    """Give each block the least key that a courier of it could have, and return how many there are."""
    count: int = (index.header.columns + BLOCK - 1) // BLOCK
    boxes, distances = index.blocks, known.distances
    # A point may lie this far from its place.
    slack = 2.0 * distances.reach if len(distances.by_east) else 0.0
    x, y, top_speed = request.restaurant[0], request.restaurant[1], 1.0
    for vehicle in range(known.rules.vehicle_count):
        top_speed = max(top_speed, known.clock.top_speeds[vehicle])
    before = request.service.before_pickup
    # A courier who is at the restaurant has had its service.
    now = request.now - before * known.rules.stacking
    for block in range(count):
        east = max(boxes[WEST, block] - x, x - boxes[EAST, block], 0.0)
        north = max(boxes[SOUTH, block] - y, y - boxes[NORTH, block], 0.0)
        straight = min(math.sqrt(east * east + north * north), _MOST_METRES)
        metres = max(straight - slack, 0.0) * distances.least_detour * (1.0 - 1e-6)
        pickup = max(int(boxes[SOONEST, block]), now) + math.ceil(metres * request.pace / top_speed) + before
        is_possible = (pickup <= request.latest) & (metres <= request.most_metres)
        delay = max(pickup - request.earliest, 0) if is_possible else NEVER
        index.scratch[BOUNDS, block] = rank_key(delay, metres, block)
    return count


@subkernel
def _next_block(index: Indexes, count: int, worst: int, nearest_idle: int) -> int:
    """The unvisited block likeliest to beat the key `worst`, or else to hold a nearer idle courier."""
    bounds, least, nearest = index.scratch[BOUNDS], UNRANKED, UNRANKED
    for block in range(count):
        may_be_idle = (bounds[block] != UNRANKED) & (index.blocks[HAS_IDLE, block] == 1.0)
        least = min(least, bounds[block])
        nearest = min(nearest, bounds[block] & (_METRE_MASK | ROW_MASK) if may_be_idle else UNRANKED)
    if least == UNRANKED or least & ~ROW_MASK > worst:
        if nearest == UNRANKED or nearest & ~ROW_MASK >= nearest_idle + (nearest_idle > 0):
            return NONE
        least = nearest
    bounds[least & ROW_MASK] = UNRANKED
    return least & ROW_MASK
