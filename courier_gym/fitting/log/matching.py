"""Which column holds which field."""

import re
from collections.abc import Iterable, Mapping

from courier_gym.errors import CourierGymError, unknown
from courier_gym.fitting.log.fields import ORDER_FIELDS, SHIFT_FIELDS, Fields
from courier_gym.tables import match_column, words_of


def parse_columns(pairs: Iterable[str]) -> dict[str, str]:
    """The command line's FIELD=NAME pairs."""
    columns = {}
    for pair in pairs:
        field, _, name = map(str.strip, pair.partition("="))
        if not name:
            raise CourierGymError(f"--column takes FIELD=NAME, such as placed=created_at, not {pair!r}.")
        columns[field.lower()] = name
    return columns


def check_fields(named: Iterable[str]) -> None:
    known = [*ORDER_FIELDS.patterns, *SHIFT_FIELDS.patterns]
    for field in named:
        if field not in known:
            raise unknown("field", field, known)


def match_fields(
    fields: Fields, headers: list[str], named: Mapping[str, str], remembered: Mapping[str, str]
) -> dict[str, str]:
    """Each field's header: the one `named`, else the one `remembered` if it is there, else a usual one."""
    matched: dict[str, str] = {}
    for field, name in {**remembered, **named}.items():
        header = match_column(headers, [name]) if field in fields.patterns else None
        if header in matched.values():
            raise CourierGymError(f"the column {header!r} is named for two fields.")
        if header is not None:
            matched[field] = header
        elif field in named and field in fields.patterns:
            raise unknown("column", name, headers)
    for field, patterns in fields.patterns.items():
        free = [header for header in headers if header not in matched.values()]
        if field not in matched and (header := _usual(field, patterns, free)):
            matched[field] = header
    if "placed" not in matched and "date" in matched:
        matched["placed"] = matched.pop("date")
    if missing := [field for field in fields.required if field not in matched]:
        raise CourierGymError(
            f"no column for {', '.join(missing)}. Name one with --column {missing[0]}=NAME. "
            f"The columns are: {', '.join(headers):.400}."
        )
    return {field: matched[field] for field in fields.patterns if field in matched}


def _usual(field: str, patterns: list[str], headers: list[str]) -> str | None:
    keys = {header: _key(header) for header in headers}
    for pattern in patterns:
        found = sorted((h for h in headers if re.fullmatch(pattern, keys[h])), key=lambda h: _rank(keys[h]))
        if len(found) > 1 and keys[found[0]] == keys[found[1]]:
            raise CourierGymError(
                f"{field} may be {found[0]!r} or {found[1]!r}. Choose with --column {field}=NAME."
            )
        if found:
            return found[0]
    return None


def _key(header: str) -> str:
    return "".join(words_of(re.sub(r"\(\d+\)$", "", header))).removeprefix("shift")


def _rank(key: str) -> tuple[bool, str]:
    """Of the same time in UTC and local, the local one is better."""
    return "local" not in key, key
