"""Design tables in the dialects that spreadsheets and solvers write."""

import re
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from podpce import read_design, read_inputs
from podpce.io import tables

TABLE = pd.DataFrame(
    np.random.default_rng(0).uniform([15, 3000, -1], [60, 5000, 1], (12, 3)),
    columns=["Ks", "Q", "bed"],
)
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
DECIMAL_COMMA = TABLE.to_csv(index=False, sep=";", decimal=",", lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)


def format_with_column(name, values):
    return pd.concat([pd.Series(values, name=name), TABLE], axis=1).to_csv(index=False)


NAMED = {
    "clean": CLEAN,
    "decimal commas": DECIMAL_COMMA,
    "BOM and CRLF": "\ufeff" + DECIMAL_COMMA.replace("\n", "\r\n"),
    "CR line endings": CLEAN.replace("\n", "\r"),
    "title": "Garonne study 2, March\n\n" + CLEAN,
    "padded title": "Garonne study;;\n;;\n" + DECIMAL_COMMA,
    "title of three words": "The river study\n" + CLEAN.replace(",", " "),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "spaces between thousands": re.sub(r";(\d)(\d{3},)", ";\\1\xa0\\2", DECIMAL_COMMA),
    "sep line": "sep=;\n" + DECIMAL_COMMA,
    "tabs": TABLE.to_csv(index=False, sep="\t", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "spaces after commas": CLEAN.replace(",", ", "),
    "aligned": TABLE.to_string(index=False, float_format="%.17g"),
    "commented header": "# made by hand\n# " + CLEAN.replace(",", "\t\t") + "# end\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "units": f"{HEADER}\n[-],[m3/s],[m]\n{BODY}",
    "saved index": TABLE.to_csv(),
    "saved index twice": TABLE.reset_index(names="Unnamed: 0").to_csv(),
    "R": '"Ks" "Q" "bed"\n'
    + TABLE.rename(index=lambda i: f"{i + 1}").to_csv(sep=" ", header=False),
    "shuffled ids": format_with_column(
        "Run ID", np.random.default_rng(0).permutation(12) * 3 + 100
    ),
    "text ids": format_with_column("case", [f"case_{i}" for i in range(12)]),
    "files": format_with_column("result", [f"out/r{i}.vtu" for i in range(12)]),
    "Dakota": "%eval_id interface Ks Q bed\n"
    + "".join(
        f"{i + 1} NO_ID {row.replace(',', ' ')}\n" for i, row in enumerate(BODY.split())
    ),
}
UNNAMED = {
    "no header": BODY,
    "title": "River study\n" + BODY,
    "decimal commas": DECIMAL_COMMA.split("\n", 1)[1],
    "saved index": TABLE.to_csv(header=False),
    "numbered header": pd.DataFrame(TABLE.to_numpy()).to_csv(index=False),
    "numbered header and index": pd.DataFrame(TABLE.to_numpy()).to_csv(),
}


def write_file(tmp_path, text, name="design.csv", encoding="utf-8"):
    (path := tmp_path / name).write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize("dialect", NAMED)
def test_dialects_match_the_clean_table(tmp_path, dialect):
    table = read_design(write_file(tmp_path, NAMED[dialect]))
    assert list(table) == list(TABLE)
    assert_allclose(table, TABLE, rtol=1e-15)


@pytest.mark.parametrize("dialect", UNNAMED)
def test_unnamed_columns_get_default_names(tmp_path, dialect):
    table = read_design(write_file(tmp_path, UNNAMED[dialect]))
    assert list(table) == ["x0", "x1", "x2"] and table.index.equals(TABLE.index)
    assert_allclose(table, TABLE, rtol=1e-15)


def test_workbooks_and_arrays(tmp_path):
    with pd.ExcelWriter(workbook := tmp_path / "design.xlsx") as writer:
        pd.DataFrame([["Read me"]]).to_excel(
            writer, sheet_name="notes", header=False, index=False
        )
        TABLE.to_excel(writer, sheet_name="runs", startrow=3, startcol=2)
    np.save(array := tmp_path / "design.npy", TABLE.to_numpy())
    assert list(read_design(workbook)) == list(TABLE)
    assert_allclose(read_design(workbook), TABLE, rtol=1e-15)
    assert_array_equal(read_design(array), TABLE)
    with pd.ExcelWriter(workbook, mode="a") as writer:
        (2 * TABLE).to_excel(writer, sheet_name="more")
    with pytest.raises(ValueError, match="notes, runs, more"):
        read_design(workbook)
    assert_allclose(read_design(workbook, sheet="more"), 2 * TABLE)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,5,2,5\n3,5,4,5\n", "header has 2 names, but the rows have 4"),
        ("0,5\n0,25\n1,5\n", "0,25 may be one number or two"),
        ("a;b\n1.200;3\n2.500;7\n", "decimal mark of 1.200"),
        ("a;b\n1.5;3,5\n2.5;7,5\n", "decimal mark of 1.5 and 3,5"),
        (CLEAN + "1,2,3,4\n", "line 14 has 4 cells; expected 3"),
        (CLEAN + "mean,2,3\n", "line 14 has 'mean' in column Ks"),
        (f"{HEADER}\n1.2.3,4,5\n{BODY}", "line 2 has '1.2.3'"),
        ("a,b\n10%,1.5\n20%,2.5\n30%,0.5\n", "'10%' in column a"),
        ("a,a\n1.5,2\n3.5,7\n", "more than one column named a"),
        ("run,a\n1,0.5\n2,0.7\n2,0.9\n", "has 2 twice"),
        ("a\tb\n1.5\t4 714.8\n2.5\t3 200.5\n3.5\t900\n", "'4 714.8' in column b"),
        ("", "empty"),
        ("a,b\n", "no column of numbers"),
    ],
)
def test_invalid_table_errors_name_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=f"design.csv.*{cause}"):
        read_design(write_file(tmp_path, text))


def test_options_resolve_ambiguity(tmp_path):
    path = write_file(tmp_path, "a;µ\n1.200;3\n2.500;7\n", encoding="cp1252")
    with pytest.raises(ValueError, match="encoding"):
        read_design(path)
    assert read_design(path, encoding="cp1252", decimal=",").to_dict("list") == {
        "a": [1200, 2500],
        "µ": [3, 7],
    }


def test_decimal_option_applies_only_to_ambiguous_tables(tmp_path):
    for text, decimal in [
        (CLEAN, ","),
        (DECIMAL_COMMA, "."),
        (CLEAN.replace(",", " "), ","),
    ]:
        assert_allclose(
            read_design(write_file(tmp_path, text), decimal=decimal), TABLE, rtol=1e-15
        )
    path = write_file(tmp_path, "7,5\n3,25\n")
    assert_array_equal(read_design(path, decimal=","), [[7.5], [3.25]])
    assert_array_equal(read_design(path, decimal="."), [[7, 5], [3, 25]])


def test_inputs_with_id_like_names_are_kept(tmp_path):
    table = TABLE.assign(
        id=TABLE["Ks"] / 100,
        case=[1, 2] * 6,
        metal=["None", "NA"] * 6,
        on=[True, False] * 6,
    )
    assert list(read_design(write_file(tmp_path, table.to_csv(index=False)))) == list(
        table
    )
    path = write_file(tmp_path, format_with_column("layers", range(1, 13)))
    with pytest.warns(UserWarning, match="layers counts the rows"):
        assert "layers" not in read_design(path)
    assert "layers" in read_design(path, keep=["layers"])


def test_a_failed_first_run_keeps_its_row(tmp_path):
    table = read_design(
        write_file(tmp_path, f"{HEADER}\n20.5,3500,FAILED\n21.5,3600,\n{BODY}")
    )
    assert len(table) == 14 and table["bed"].isna().sum() == 2


def test_limits_and_missing_extras(tmp_path, monkeypatch):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(tables.MAX_TABLE_BYTES + 2**20)
    with pytest.raises(ValueError, match="exceeds the limit"):
        read_design(path)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ImportError, match=r"\.\[excel\]"):
        read_design(write_file(tmp_path, "", "design.xlsx"))


def test_declarations(tmp_path):
    toml = write_file(
        tmp_path,
        'a = [1, 2]\nb = "lognorm(0.5, scale=2)"\nc = ["x", "y"]\n',
        "inputs.toml",
    )
    inputs = read_inputs(
        toml, write_file(tmp_path, '{"d": [2, 4, 8]}', "more.json"), "e=-1:1"
    )
    assert [inputs["a"].mean(), inputs["b"].median(), inputs["e"].mean()] == [1.5, 2, 0]
    assert (inputs["c"].levels, inputs["d"].levels) == (("x", "y"), (2, 4, 8))
    for text in ("a=exit(1)", "a=norm(exit())", "a=1,2", "a=2:1", "a=norm(0,-1)"):
        with pytest.raises(ValueError, match=r"\ba\b"):
            read_inputs(text)
