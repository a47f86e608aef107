import gzip

import numpy as np
import pandas as pd
import pytest

from courier_gym import CourierGymError
from courier_gym.tables import files, number_column, numbers, read_table, text_column, write_csv

CLEAN = "name,width,count\noak,1.5,10\nelm,-2.25,1200\n"
SAVED_OTHERWISE = {
    "byte order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " , "),
    "decimal commas": "name;width;count\noak;1,5;10\nelm;-2,25;1.200\n",
    "quoted decimal commas": 'name,width,count\noak,"1,5",10\nelm,"-2,25",1 200\n',
    "thousands": 'name,width,count\noak,$1.50,10\nelm,(2.25),"1,200"\n',
    "title": "Trees, by width\nExported,2024-01-01\n\n" + CLEAN,
    "titles with commas": "Trees, all\nBy;Ann, Bob\n\nname;width;count\noak;1,5;10,0\nelm;-2,25;1200,0\n",
    "padded title": "Trees,,\n,,\n" + CLEAN + ",,\n",
    "group names": "What,Size,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n  \n"),
    "other names": CLEAN.replace("name,width,count", "NAME,Width (m), count "),
    "row index": ",name,width,count\n0,oak,1.5,10\n1,elm,-2.25,1200\n",
    "spaces before quotes": '"name", "width", "count"\n"oak", "1.5", "10"\n"elm", "-2.25", "1,200"\n',
    "ragged": "name,width,count,note\noak,1.5,10\nelm,-2.25,1200,tall,\n",
}


def read_text(tmp_path, text):
    (tmp_path / "table.csv").write_bytes(text.encode())
    return read_table(tmp_path / "table.csv")


def assert_trees(table):
    assert text_column(table, "name").tolist() == ["oak", "elm"]
    assert number_column(table, "width").tolist() == [1.5, -2.25]
    assert number_column(table, "count").tolist() == [10, 1200]


@pytest.mark.parametrize("way", SAVED_OTHERWISE)
def test_text_files_saved_another_way_read_the_same(tmp_path, way):
    assert_trees(read_text(tmp_path, SAVED_OTHERWISE[way]))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_an_accent_far_down_a_file(tmp_path, encoding):
    (tmp_path / "a.csv").write_text(CLEAN + "ash,1,1\n" * 20_000 + "érable €,2,2\n", encoding)
    assert text_column(read_table(tmp_path / "a.csv"), "name")[-1] == "érable €"


def test_other_formats_read_the_same(tmp_path):
    frame = pd.DataFrame({"name": ["oak", "elm"], "width": [1.5, -2.25], "count": [10, 1200]})
    frame.to_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["trees"]}).to_excel(book, sheet_name="cover", index=False)
        frame[:1].to_excel(book, sheet_name="May", index=False, startrow=2, startcol=1)
        frame[1:].to_excel(book, sheet_name="June", index=False)
    for source in (frame, frame.set_index("name"), *tmp_path.iterdir()):
        assert_trees(read_table(source))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("name,width\n", "no rows of data"),
        ("name,breadth\noak,1\n", "unknown column 'width'. Did you mean 'breadth'"),
        ("Trees\n\nname,width\noak,1\n\nelm,wide\n", "line 6: 'width' holds 'wide'"),
        ("name,width\noak,1\nelm,\n", "line 3: 'width' is empty"),
        ("name,width,n\noak,1.25,1\nelm,1.2", "line 3: 'width' is empty"),
        ("name,width\noak,1\nelm,inf\n", "'inf', which is not a number"),
        ("name,width\noak,1\nelm,2\nash,2,5\n", "line 4"),
        ('name,width\noak,"1,234"\n', "line 2: '1,234' in 'width' may be thousands or a fraction"),
        ("name,width\noak,1.234\nelm,987\n", "may be thousands or a fraction"),
        ('name,width\n"1","oak",1\n"2","elm",2\n', "the first or the last column has no name"),
        ("width,width\n1,2\n", "may be 'width .1.' or 'width .2.'"),
        ('name,width,n\n"oak,1,1\nelm,2,2\nash,3,3\n', "the quote before 'oak,1,1' is not closed"),
    ],
)
def test_errors_name_the_cause(tmp_path, text, message):
    with pytest.raises(CourierGymError, match=message):
        number_column(read_text(tmp_path, text), "width")


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet", "a.csv.gz"])
def test_a_damaged_file_is_an_error(tmp_path, name):
    (tmp_path / name).write_bytes(b"\xff\xfe\x00\x01")
    with pytest.raises(CourierGymError, match=name):
        read_table(tmp_path / name)


def test_a_table_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(files.MOST, "rows", 1)
    with pytest.raises(CourierGymError, match="the limit is 1 rows"):
        read_text(tmp_path, CLEAN)


def test_small_numbers_have_no_thousands():
    column = pd.Series(["60,158", "24.946", "x"])
    np.testing.assert_array_equal(numbers(column, small=True), [60.158, 24.946, np.nan])


def test_text_stays_text_in_a_spreadsheet_and_comes_back(tmp_path):
    cells = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", "-7.5", "007", "a,\nb"]
    write_csv(pd.DataFrame({"=head": cells, "n": -1}), tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv", dtype=str)
    assert written["'=head"].tolist() == ["'=1+1", "'@SUM(A1)", "'-2+3", "'+cmd", *cells[4:]]
    assert written["n"].tolist() == ["-1"] * len(cells)
    assert read_table(tmp_path / "out.csv").iloc[:, 0].tolist() == cells
