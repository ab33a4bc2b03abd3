"""Tables as people save them."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from commonspace.core.errors import InputError
from commonspace.datasets.caltech import published
from commonspace.datasets.labelled import from_file
from commonspace.io.tables import limits
from commonspace.io.tables.selection import Selection

CLEAN = """time,id,Flow a,flow b,heat,note
2024-01-02 10:00,1,0.5,1200.25,-3,ok
2024-01-02 10:01,2,1.25,1300,4e-2,
2024-01-02 10:02,3,,1250.5,5,check
"""
VALUES = [[0.5, 1200.25, -3], [1.25, 1300, 0.04], [np.nan, 1250.5, 5]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200").replace("1300", "1.300"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"').replace("1300", '"1,300"'),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Pump 3, north hall\n\n" + CLEAN,
    "padded title": "Pump log;;;;;\nExported;2024;;;;\n;;;;;\n" + GERMAN,
    "empty rows": CLEAN.replace("ok\n", "ok\n\n,,,,,\n  \n") + "\n\n",
    "spaces": CLEAN.replace(",", ", "),
    "upper case": CLEAN.upper(),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "words for none": CLEAN.replace("3,,", "3,N/A,"),
    "separator hint": "sep=;\n" + GERMAN,
}


def values(path, views=None):
    return np.hstack(list(Selection.from_table(path, views or {}).arrays().values()))


def written(folder, text, name="log.csv"):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_numbers(tmp_path, form):
    np.testing.assert_array_equal(values(written(tmp_path, SAVED[form])), VALUES)


def test_spreadsheets_and_parquet_give_them_too(tmp_path):
    frame = pd.read_csv(written(tmp_path, CLEAN), parse_dates=["time"])
    frame.set_index("time").to_parquet(tmp_path / "log.parquet")
    with pd.ExcelWriter(tmp_path / "log.XLSX", engine="openpyxl") as book:
        pd.DataFrame({"About": ["Hall 3", "Read me"]}).to_excel(
            book, sheet_name="Cover", index=False
        )
        frame.to_excel(book, startrow=2, index=False)
        book.sheets["Sheet1"]["A1"] = "Pump log"
    for name in "log.parquet", "log.XLSX":
        np.testing.assert_array_equal(values(tmp_path / name), VALUES)
        assert list(Selection.from_table(tmp_path / name, {}).carried()) == ["time", "id", "note"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,2\n3,4\n", [[1, 2], [3, 4]]),
        ("1.5,2,g\n3,4,b\n", [[1.5, 2], [3, 4]]),
        (",0,1\n0,5,6\n1,7,8\n", [[5, 6], [7, 8]]),
        ("5,60,no\n4,61,yes\n6,59,yes\n", [[5, 60], [4, 61], [6, 59]]),
        ("# a b\n1.5 2\n3 4\n", [[1.5, 2], [3, 4]]),
        ("x\n1 200\n2 300\n", [[1200], [2300]]),
        ("x y\n100 200\n300 400\n", [[100, 200], [300, 400]]),
        ("a,b\n-,-\n1,2\n", [[1, 2]]),
        ("  1.5   2.5\n  3.5   4.5\n  5.5 666.5\n", [[1.5, 2.5], [3.5, 4.5], [5.5, 666.5]]),
        ("x\n1,5\n2,25\n", [[1.5], [2.25]]),
        ("time,400,410\n1,5,6\n2,7,8\n", [[5, 6], [7, 8]]),
        ("cycle time,row\n5,1\n4,2\n6,3\n", [[5], [4], [6]]),
    ],
)
def test_headers_counters_and_single_columns_are_told_from_data(tmp_path, text, expected):
    assert values(written(tmp_path, text)).tolist() == expected


def test_views_take_names_in_any_case_and_patterns_of_measurements(tmp_path):
    views = {"flow": ["FLOW*"], "rest": ["Heat,flow a"], "any": ["*"]}
    assert Selection.from_table(written(tmp_path, CLEAN), views).columns == {
        "flow": ["Flow a", "flow b"],
        "rest": ["heat", "Flow a"],
        "any": ["Flow a", "flow b", "heat"],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("a,b\nx,y\n", "no column of numbers"),
        ("Title\na,b\n1,2\n\n3,ERR\n5,6\n", "row 5, column 'b': 'ERR' is not a number"),
        ("a,b\n1,(2.5)\n3,(4)\n5,6\n", r"row 2, column 'b': '\(2.5\)' is not a number"),
        ("a,b\n1,2 kg\n3,4 kg\n", "row 2, column 'b': '2 kg' is not a number"),
        ("a,b\n1,2\n3,inf\n", "row 3, column 'b': inf is beyond"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8\n", "row 4: 2 cell"),
        ('a,b\n"1,234",2\n"5,678",3\n', "could be a decimal mark or a thousands separator"),
        ("day,b\nMon,2\nTue,3\nTotal,5\n", "row 4: remove the 'Total' row"),
        ("a,b,c\n1,2\n3,4\n", "header has 3 cells, but the rows have 2"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_the_place(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        values(written(tmp_path, text))
    assert "log.csv" in str(refusal.value) and "\n" not in str(refusal.value)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet", "a.mat"])
def test_a_file_of_another_kind_is_refused(tmp_path, rng, name):
    (tmp_path / name).write_bytes(rng.bytes(500))
    with pytest.raises(InputError, match=name):
        values(tmp_path / name)


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_COLUMNS", "MOST_CELLS"])
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match="limit"):
        values(written(tmp_path, CLEAN))


def cell(*members):
    array = np.empty((1, len(members)), object)
    for i, member in enumerate(members):
        array[0, i] = member
    return array


def save_v73(path, views, labels):
    with h5py.File(path, "w", userblock_size=512) as file:

        def matrix(name, array):
            node = file.create_dataset(name, data=array.T)
            node.attrs["MATLAB_class"] = np.bytes_("double")
            return node.ref

        references = [[matrix(f"#refs#/{i}", view)] for i, view in enumerate(views)]
        node = file.create_dataset("X", data=references, dtype=h5py.ref_dtype)
        node.attrs["MATLAB_class"] = np.bytes_("cell")
        matrix("Y", labels[:, None])
    with Path(path).open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.mark.parametrize("form", ["cell", "sparse in columns", "matrices", "v7.3"])
def test_matlab_files_give_their_views_and_labels(tmp_path, rng, form):
    a, b, y, path = rng.random((9, 4)), rng.random((9, 12)), np.arange(9.0) % 3, tmp_path / "v.mat"
    if form == "v7.3":
        save_v73(path, [a, b], y)
    else:
        sparse = cell(scipy.sparse.csc_matrix(a.T), scipy.sparse.csc_matrix(b.T))
        contents = {
            "cell": {"X": cell(a, b), "Y": y[:, None]},
            "sparse in columns": {"data": sparse, "truelabel": cell(y, y)},
            "matrices": {"a": a, "b": b, "gnd": y},
        }
        scipy.io.savemat(path, contents[form])
    data = from_file(str(path))
    assert list(data.views.values()) == [4, 12] and data.y.tolist() == list("012" * 3)
    assert np.array_equal(data.X, np.hstack([a, b]))


def test_the_published_caltech_file_gives_its_first_two_views(tmp_path, rng):
    views, path = [rng.random((1474, width)) for width in (48, 40, 9)], tmp_path / "c.mat"
    scipy.io.savemat(path, {"X": cell(*views), "y": np.arange(1474) % 7 + 1})
    assert published(str(path)).views == {"gabor": 48, "wm": 40}
    scipy.io.savemat(path, {"X": cell(*views[1:]), "y": np.arange(1474) % 7 + 1})
    with pytest.raises(InputError, match="should begin with views"):
        published(str(path))


def test_one_file_for_each_view_must_hold_the_same_rows(tmp_path):
    a = written(tmp_path, "id,x,state\n1,5,Good\n2,6,bad\n", "a.csv")
    b = written(tmp_path, "id,x\n1,7\n2,8\n", "b.csv")
    data = from_file(views={"a": a, "b": b}, label="state")
    assert data.X.tolist() == [[5, 7], [6, 8]] and data.y.tolist() == ["good", "bad"]
    with pytest.raises(InputError, match="row 2, column 'id': '2' differs from '1'"):
        from_file(views={"a": a, "b": written(tmp_path, "id,x\n2,8\n1,7\n")}, label="state")
    with pytest.raises(InputError, match="has 1 rows, but"):
        from_file(views={"a": a, "b": written(tmp_path, "id,x\n2,8\n")}, label="state")


def test_a_file_gives_the_scores_of_the_same_built_in_data(cancer, run, tmp_path):
    names = [f"{view}_{j}" for view in cancer.views for j in range(10)]
    table = pd.DataFrame(cancer.X, columns=names).assign(diagnosis=np.char.title(cancer.y))
    table.to_csv(tmp_path / "cells.csv", sep=";", decimal=",")
    common = "grid=tiny", "tracking=null", "workers=1"
    views = "dataset.views={mean:'mean_*',error:'error_*',worst:'worst_*'}"
    file = "dataset.path=cells.csv", views, "dataset.label=diagnosis", "dataset.target=Benign"
    done = run("dataset=file", *file, *common, "hydra.run.dir=file")
    assert done.returncode == 0, done.stderr
    run(*common, "hydra.run.dir=given")
    ours, given = (pd.read_csv(tmp_path / name / "scores.csv") for name in ("file", "given"))
    pd.testing.assert_frame_equal(ours[given.columns], given.assign(dataset="cells"))
    assert ours.loc[0, "dataset.path"] == "cells.csv"
