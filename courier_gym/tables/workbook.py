"""Spreadsheets."""

import zipfile
from pathlib import Path

import pandas as pd

from courier_gym.errors import CourierGymError
from courier_gym.tables.header import ROWS_SEARCHED, column_names, find_header
from courier_gym.tables.limits import check_size


def read_workbook(path: Path) -> pd.DataFrame:
    """The largest sheet, with every other sheet that has the same columns."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(str(path), sum(part.file_size for part in archive.infolist()), "bytes of worksheets")
    sheets = pd.read_excel(
        path, None, header=None, dtype=object, engine="calamine", keep_default_na=False, na_values=[""]
    )
    tables = [_below_header(sheet) for sheet in sheets.values() if not sheet.empty]
    if not tables:
        raise CourierGymError(f"{path} is empty.")
    largest = max(tables, key=lambda table: table.size)
    return pd.concat(table for table in tables if set(table) == set(largest)).infer_objects()


def _below_header(sheet: pd.DataFrame) -> pd.DataFrame:
    sheet = sheet.dropna(axis="columns", how="all")
    top = [["" if pd.isna(cell) else str(cell) for cell in row] for row in sheet[:ROWS_SEARCHED].to_numpy()]
    place = find_header(top)
    table = sheet[place + 1 :].set_axis(column_names(top[place]), axis="columns")
    return table.set_axis(table.index + 1)
