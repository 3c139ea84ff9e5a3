"""Workbooks, JSON, Parquet, SQLite and DuckDB files, and the values that come back from a query."""

import json
import sqlite3
from contextlib import closing
from datetime import date
from decimal import Decimal as D

import duckdb
import pytest
import xlsxwriter

from bot.csv_export import to_csv
from harnesses.tools.sql import cells
from tests.support import shared


def test_each_sheet_is_a_table(read, tmp_path):
    with xlsxwriter.Workbook(
        path := tmp_path / "Plan 2026.xlsx", {"default_date_format": "dd/mm/yyyy"}
    ) as book:
        sheet = book.add_worksheet("Sales")
        sheet.merge_range("B2:E2", "Our sales")
        sheet.write_row("B4", ["region", "day", "id", "amount"])
        sheet.merge_range("B5:B6", "North")
        sheet.write_row("C5", [date(2026, 3, 4), 7, 0.1 + 0.2])
        sheet.write_row("C6", [date(2026, 4, 3), "007", 1.234])
        sheet.write("B7", "Total")
        sheet.write_formula("E7", "=SUM(E5:E6)", None, 1.534)
        book.add_worksheet("Empty")
        book.add_worksheet("Costs").write_column("A1", ["cost", 1, 2])
    tables = read(path)
    assert [table.name for table in tables.schema.tables] == ["Plan_2026_Sales", "Plan_2026_Costs"]
    assert tables.rows == [["North", "2026-03-04", "7", D("0.3")], ["North", "2026-04-03", "007", D("1.234")]]
    assert tables.sql("SELECT sum(cost) FROM costs") == [[3]]


def test_a_real_number_is_never_regrouped_by_text_beside_it(read):
    assert read('[{"a": 1.234, "b": "1,5"}]', name="t.json", decimal=",").rows == [[D("1.234"), D("1.5")]]


def test_a_lone_sheet_is_named_after_its_file(read, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "my-costs.xlsx") as book:
        book.add_worksheet("Sheet1").write_column("A1", ["cost", 1, 2])
    assert read(path).sql('SELECT count(*) FROM my_costs, "my-costs"') == [[4]]


RECORDS = [
    {"id": 2**70, "who": {"name": "Ann"}, "paid": 0.1, "tags": [1.5]},
    {"id": 2, "paid": 0.2, "late": True},
]


@pytest.mark.parametrize(
    "written",
    [
        json.dumps(RECORDS, indent=2),
        json.dumps({"page": 1, "data": {"items": RECORDS}}),
        "\n".join(map(json.dumps, RECORDS)),
        "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    ],
)
def test_json(read, written):
    table = read(written, name="t.json")
    assert table.columns == ["id", "who_name", "paid", "tags", "late"]
    assert table.rows == [[2**70, "Ann", D("0.1"), "[1.5]", None], [2, None, D("0.2"), None, True]]


def test_sqlite_types_come_from_the_values(read, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "shop.db")) as database:
        database.executescript("""
            CREATE TABLE people (id INTEGER PRIMARY KEY, zip TEXT, photo BLOB);
            CREATE TABLE "order" (who INT REFERENCES people, price REAL, third REAL, n INT, seen TEXT);
            CREATE VIEW rich AS SELECT who FROM "order" WHERE price > 0.15;
            INSERT INTO people VALUES (9007199254740993, '10115', x'00ff');
            INSERT INTO "order" VALUES (1, 0.1, 1.0 / 3, 5, '2026-01-31 10:00:00'), (2, 0.2, 1, '', NULL);""")
    tables = read(path)
    assert "not read" not in tables.notes
    assert tables.sql("FROM people") == [[9007199254740993, "10115", "\\x00ff"]]
    summed = tables.sql('SELECT sum(price) = 0.3, sum(third), sum(n), hour(max(seen)) FROM "order"')
    assert summed == [[True, D("1.33333333333333"), 5, 10]]
    assert tables.sql("FROM rich") == [[2]]
    assert tables.schema.by_name["order"].columns[0].refers == "people.id"
    narrowed = read(path, tables=["People", "nothing"])
    assert list(narrowed.schema.by_name) == ["people"] and "names nothing" in narrowed.notes
    with pytest.raises(ValueError, match="does not exist"):
        narrowed.sql("FROM rich")


def test_chinook_sums_have_no_float_noise(read):
    store = read(shared("data/chinook/chinook.sqlite"))
    found = store.run("SELECT BillingCountry, SUM(Total) FROM Invoice GROUP BY 1 ORDER BY 2 DESC LIMIT 3")
    assert found.chunks == [b'[["USA",523.06],["Canada",303.96],["France",195.10]]']
    assert not store.notes


def test_parquet_and_duckdb_load_and_a_damaged_file_does_not_stop_them(read, tmp_path):
    (tmp_path / "secret.csv").write_text("a\n1\n")
    with duckdb.connect(tmp_path / "store.duckdb") as database:
        database.execute(f"""
            CREATE TABLE items (id INT PRIMARY KEY, price DOUBLE); INSERT INTO items VALUES (1, 0.1), (2, 0.2);
            CREATE VIEW dear AS FROM items WHERE price > 0.15;
            CREATE VIEW outside AS FROM '{tmp_path}/secret.csv';
            COPY items TO '{tmp_path}/copy.parquet'""")
    for name in ("bad.xlsx", "bad.parquet", "bad.sqlite", "bad.json"):
        (tmp_path / name).write_text("{not this")
    tables = read(*sorted(tmp_path.glob("bad.*")), tmp_path / "copy.parquet", tmp_path / "store.duckdb")
    assert tables.sql("SELECT sum(c.price), count(d.id) FROM copy c LEFT JOIN dear d USING (id)") == [
        [D("0.3"), 1]
    ]
    assert tables.schema.by_name["items"].columns[0].key
    assert [problem.split()[0] for problem in tables.schema.problems] == [
        *("bad.json", "bad.parquet", "bad.sqlite", "bad.xlsx", "outside")
    ]
    assert str(tmp_path / "load0") not in tables.notes


VALUES = {
    "12345678901234567890.123456789::DECIMAL(38,9)": D("12345678901234567890.123456789"),
    "170141183460469231731687303715884105727": 2**127 - 1,
    "9007199254740993": 9007199254740993,
    "0.1::DOUBLE + 0.2::DOUBLE": D("0.3"),
    "1.1::FLOAT": D("1.1"),
    "'nan'::DOUBLE": "NaN",
    "'-inf'::DOUBLE": "-Infinity",
    "'infinity'::DATE": "infinity",
    "TIMESTAMPTZ '2026-03-29 02:30:00+05:30'": "2026-03-28T21:00:00+00:00",
    "'2026-01-31 10:00:00.123456789'::TIMESTAMP_NS": "2026-01-31T10:00:00.123456789",
    "INTERVAL 1 MONTH": "1 month",
    "{'a': [1.50, NULL]}": '{"a":[1.50,null]}',
    "NULL": None,
    "'=1+1'": "=1+1",
    "-5": -5,
}


def test_values_survive_to_the_stored_rows_and_the_csv(read):
    table, sql = read("a\n1\n"), "SELECT " + ", ".join(f"{value} AS v" for value in VALUES)
    assert table.sql(sql) == [list(VALUES.values())]
    assert table.sql("SELECT 'infinity'::DATE, DATE '9999-12-31'") == [["infinity", "9999-12-31"]]
    found = table.run(sql)
    header, line = to_csv(found.columns, found.chunks).decode("utf-8-sig").splitlines()
    assert header == ",".join("v" * len(VALUES))
    assert line.startswith("12345678901234567890.123456789,170141183460469231731687303715884105727,")
    assert line.endswith(",,'=1+1,-5")


def test_a_result_keeps_its_order_and_says_when_it_is_cut(read, monkeypatch):
    table = read("a\n1\n")
    monkeypatch.setattr(cells, "MAX_ROWS", 4000)
    days = table.sql("SELECT DATE '2000-01-01' + n::INT, n FROM range(4000) r(n) ORDER BY -n")
    assert [n for _, n in days] == list(reversed(range(4000)))
    for rows, cut in ((4000, False), (4001, True), (10**12, True)):
        found = table.run(f"FROM range({rows})")
        assert (found.total, found.cut) == (4000, cut)
