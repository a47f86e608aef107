"""Where value-matching sends the couriers for whom it has no job yet."""

from courier_baselines.city.matching.moves import drive_to_hub, may_move
from courier_baselines.city.matching.plan import Minute, Scratch, fading
from courier_gym import CourierColumn as Courier
from courier_gym.toolkit import inlined, subkernel

from .value import Field, Layers, Time, add_cover, cover_value, value_places

_HOP_MINUTES = 5  # hubs this much farther than the nearest are not tried: a courier can go on from there


@subkernel
def move_by_value(layers: Layers, time: Time, minute: Minute, work: Scratch, field: Field) -> int:
    """Each courier in turn goes where it is worth most, and takes its cover along. Counts the moves."""
    count, here = 0, len(minute.couriers) + len(minute.orders)
    for row in range(len(minute.couriers)):
        if not may_move(minute, work, row):
            continue
        courier, end = minute.couriers[row], _list_places(minute, work, row, field, here)
        for index in range(len(layers)):
            add_cover(field, index, row, -field.own[index, row])
            for place in range(here, end):
                field.own[index, place] = 0.0
            value_places(layers[index], field, index, here, end)
        best = _best_place(layers, time, field, here, end, courier[Courier.OFF] - minute.now)
        for index in range(len(layers)):
            on_the_way = fading(field.drives[best] / layers[index].supply_minutes)
            add_cover(field, index, best, field.own[index, row] * on_the_way)
        if best != here:
            work.moves[count, 0], work.moves[count, 1] = courier[Courier.ID], field.targets[best]
            count += 1
    return count


@inlined
def _list_places(minute: Minute, work: Scratch, row: int, field: Field, here: int) -> int:
    """The courier's own place and then the hubs nearby, from `here` up to the place that is returned."""
    field.places[0, here], field.places[1, here] = field.places[0, row], field.places[1, row]
    field.drives[here] = 0.0
    drives, nearest = field.drives[here + 1 :], 1e9
    for index in range(len(minute.zones)):
        drives[index] = drive_to_hub(minute, work, row, minute.zones[index])
        nearest = min(nearest, drives[index] if drives[index] else nearest)
    end = here + 1
    for index in range(len(minute.zones)):
        if 0 < drives[index] <= nearest + _HOP_MINUTES:
            field.places[0, end], field.places[1, end] = field.hubs[0, index], field.hubs[1, index]
            field.targets[end], field.drives[end] = index, drives[index]
            end += 1
    return end


@inlined
def _best_place(layers: Layers, time: Time, field: Field, here: int, end: int, left: float) -> int:
    best, most = here, cover_value(layers, field, here, 0.0, left) + time.move_cost
    for place in range(here + 1, end):
        drive = field.drives[place]
        value = cover_value(layers, field, place, drive, left) - time.move_minute_cost * drive
        if value > most:
            best, most = place, value
    return best
