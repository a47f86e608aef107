"""Users' tables, as people really save them. Importing this loads pandas."""

from courier_gym.tables.cells import (
    as_names,
    as_text,
    folded,
    lost_digits,
    matching,
    numbers,
    quoted,
    sample_of,
)
from courier_gym.tables.columns import (
    feature_columns,
    find_column,
    holds_numbers,
    match_column,
    number_column,
    text_column,
    usage,
    words_of,
)
from courier_gym.tables.files import Sheet, Source, check_size, read_sheets, read_table
from courier_gym.tables.writing import write_csv

__all__ = [
    "Sheet",
    "Source",
    "as_names",
    "as_text",
    "check_size",
    "feature_columns",
    "find_column",
    "folded",
    "holds_numbers",
    "lost_digits",
    "match_column",
    "matching",
    "number_column",
    "numbers",
    "quoted",
    "read_sheets",
    "read_table",
    "sample_of",
    "text_column",
    "usage",
    "words_of",
    "write_csv",
]
