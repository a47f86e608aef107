"""Reading order logs and shift files, as people have them."""

from courier_gym.fitting.log.fields import parse_columns
from courier_gym.fitting.log.places import parse_near
from courier_gym.fitting.log.reading import LoggedDay, LogOptions, OrderLog, Reading, read_log

__all__ = ["LogOptions", "LoggedDay", "OrderLog", "Reading", "parse_columns", "parse_near", "read_log"]
