"""Users' tables, as people really save them. Importing this loads pandas."""

from courier_gym.tables.columns import find_column, match_column, number_column, text_column, words_of
from courier_gym.tables.numerals import numbers
from courier_gym.tables.reading import Source, read_table
from courier_gym.tables.text import as_names, as_text, matching
from courier_gym.tables.writing import write_csv

__all__ = [
    "Source",
    "as_names",
    "as_text",
    "find_column",
    "match_column",
    "matching",
    "number_column",
    "numbers",
    "read_table",
    "text_column",
    "words_of",
    "write_csv",
]
