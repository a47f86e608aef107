"""Reading order logs and shift files, as people have them."""

from courier_gym.fitting.log.matching import parse_columns
from courier_gym.fitting.log.places import parse_near
from courier_gym.fitting.log.reading import read_log
from courier_gym.fitting.log.types import LoggedDay, LogOptions, OrderLog, Reading

__all__ = ["LogOptions", "LoggedDay", "OrderLog", "Reading", "parse_columns", "parse_near", "read_log"]
