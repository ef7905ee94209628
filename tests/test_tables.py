import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import coversweep as cs
from coversweep.storage.tables.matrix import as_matrix
from coversweep.storage.tables.table import Reading, load_table


@pytest.fixture(params=[5, 90], ids=["short", "long"])
def clean(request):
    stream, rows = np.random.default_rng(0), request.param
    names = [f"Université, {at}" for at in range(rows)]
    return pd.DataFrame(
        {
            "Name": names,
            "Score": stream.integers(100, 999, rows) / 10 + 0.05,
            "Staff": stream.integers(1000, 99_999, rows) * 1.0,
        }
    ).round(2)


def csv(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


SAVED = {
    "plain": lambda f: csv(f).encode(),
    "BOM and CRLF": lambda f: csv(f).replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": lambda f: csv(f).replace("\n", "\r").encode(),
    "UTF-16 tabs": lambda f: csv(f, sep="\t").encode("utf-16"),
    "Windows": lambda f: csv(f).encode("cp1252"),
    "gzip": lambda f: gzip.compress(csv(f).encode()),
    "semicolons and decimal commas": lambda f: csv(f, sep=";", decimal=",").encode(),
    "quoted decimal commas": lambda f: csv(f, decimal=",").encode(),
    "thousands": lambda f: csv(f.assign(Staff=f["Staff"].map("{:,.0f}".format))).encode(),
    "percent": lambda f: csv(f.assign(Score=f["Score"].map("{}%".format))).encode(),
    "padded": lambda f: csv(f.assign(Name=f["Name"] + "  ").rename(columns=" {} ".format)).encode(),
    "spaces after commas": lambda f: "\n".join([", ".join(f), *(f'"{a}", {b}, {c}' for a, b, c in f.values)]).encode(),
    "title": lambda f: ("Ranking of 2020\n\n" + csv(f)).encode(),
    "title as a sheet saves it": lambda f: ("Ranking of 2020,,\n,,\n" + csv(f) + ",,\n,,\n").encode(),
    "a row of totals": lambda f: (csv(f) + f"Total,{f['Score'].sum():.1f},{f['Staff'].sum()}\n").encode(),
    "blank lines": lambda f: csv(f).replace("\n", "\n\n").encode(),
    "Parquet": lambda f: f.to_parquet(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(clean, form):
    Path("t").write_bytes(SAVED[form](clean))
    pd.testing.assert_frame_equal(cs.read_table("t"), clean, check_dtype=False)


def test_a_cut_off_gzip_file_is_refused(clean):
    Path("t.gz").write_bytes(SAVED["gzip"](clean)[:-20])
    with pytest.raises(cs.InputError, match="damaged gzip"):
        cs.read_table("t.gz")


def test_workbooks_and_arrays(clean):
    clean.to_excel("t.xlsx", index=False, startrow=2)
    pd.testing.assert_frame_equal(cs.read_table("t.xlsx"), clean, check_dtype=False)
    np.save("t.npy", clean[["Score", "Staff"]].to_numpy())
    np.testing.assert_array_equal(cs.read_table("t.npy"), clean[["Score", "Staff"]])


def read(text, **options):
    Path("t.csv").write_text(text)
    return cs.read_table("t.csv", **options)


def test_a_late_cell_is_read_as_an_early_one_would_be():
    head = "n,a,b\n" + "x,1.250,7\n" * 80
    assert read(head + "y,-,7\n")["a"].isna().tolist() == [False] * 80 + [True]
    assert read(head + "y,201-250,7\n")["a"].tolist()[-2:] == ["1.250", "201-250"]
    assert read(head + 'y,2.500,"0,5"\n')["a"].tolist()[-2:] == [1250, 2500]


def test_an_entrant_that_is_merely_named_total_stays():
    assert read("firm,a,b\nShell,5,1\nEni,3,2\nTotal,6,9\n")["firm"].tolist() == ["Shell", "Eni", "Total"]


def test_missing_values_ranges_and_ids():
    found = read("code,a,b\n007,-,1\n010,n/a,201-250\n011,3,2\n")
    assert found["code"].tolist() == ["007", "010", "011"]
    np.testing.assert_array_equal(found["a"], [np.nan, np.nan, 3])
    assert found["b"].tolist() == ["1", "201-250", "2"]


def test_a_number_that_reads_two_ways_is_settled_by_the_file_or_the_option():
    assert read('n,a,b\nx,"1,234",0.5\ny,"2,345",1.25\n')["a"].tolist() == [1234, 2345]
    assert read("n;a;b\nx;1,234;0,5\ny;2,345;1,25\n")["a"].tolist() == [1.234, 2.345]
    with pytest.raises(cs.InputError, match="--decimal"):
        read("n;a\nx;1,234\ny;2,345\n")
    assert read("n;a\nx;1,234\ny;2,345\n", decimal=".")["a"].tolist() == [1234, 2345]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("a,b\n", "empty"),
        ('n,a\n"x,1\ny,2\nz,3\n', "quotation"),
        ("n;a\nx;1,5\ny;2.5\n", "both decimal"),
        ("n,a\nw,0\nx,1\ny,2\nz, Inc,3\n", "3 cells"),
        ("n,a\nx,5%\ny,0.3\n", "% sign"),
    ],
)
def test_what_cannot_be_read_names_the_cause(text, cause):
    Path("t.csv").write_text(text)
    with pytest.raises(cs.InputError, match=cause):
        cs.rank("t.csv", "a")


def test_geo_series_matrices(shared):
    assert as_matrix(load_table(shared / "microarray" / "GSE42872_series_matrix.txt.gz", Reading())).values.shape == (
        6,
        33297,
    )
    with pytest.raises(cs.InputError, match="empty"):
        cs.read_table(shared / "microarray" / "GSE99709_series_matrix.txt.gz")


def test_the_bladder_matrix_reads_as_in_pandas(shared):
    path = shared / "microarray" / "bladder_expression.tsv.gz"
    pd.testing.assert_frame_equal(cs.read_table(path), pd.read_csv(path, sep="\t"), check_dtype=False)
