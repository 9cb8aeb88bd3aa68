"""One table, saved in the ways that people save tables."""

import datetime
import gzip
import json
import zipfile
from pathlib import Path

import numpy
import openpyxl
import pandas
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

import graven

ROWS = 120


def houses():
    rng = numpy.random.default_rng(0)
    frame = pandas.DataFrame(
        {
            "size": rng.uniform(1, 9, ROWS).round(3),
            "rooms": rng.integers(1, 7, ROWS),
            "town": rng.choice(["Köln", "Düsseldorf", "Gießen, Süd"], ROWS),
            "sold": pandas.Timestamp("2023-01-01") + pandas.to_timedelta(rng.integers(0, 700, ROWS), "D"),
        }
    )
    age = (frame["sold"] - frame["sold"].min()).dt.days
    frame["price"] = (frame["size"] * 90 + frame["rooms"] * 70 + (frame["town"] == "Köln") * 400 + age).round(2)
    frame.loc[5::17, "size"] = frame.loc[7::19, "town"] = frame.loc[9::23, "sold"] = None
    return frame


def csv(encoding="utf-8", **options):
    return houses().to_csv(index=False, **options).encode(encoding)


def rows():
    frame = houses()
    return [list(frame), *frame.astype(object).where(frame.notna(), None).values.tolist()]


def workbook(path, change=lambda book, sheet: None):
    book = openpyxl.Workbook()
    for row in rows():
        book.active.append(row)
    change(book, book.active)
    book.save(path)
    return path


def rewritten(path, old, new):
    """The workbook with a change to its XML, for what only a spreadsheet would write."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new))
    return path


def dressed(book, sheet):
    sheet.insert_rows(50, 2)
    sheet.insert_cols(3)
    sheet.insert_cols(1)
    sheet.insert_rows(1, 3)
    sheet["A1"], sheet["E3"] = "Houses sold", "All towns"
    sheet.merge_cells("A1:G1")
    sheet.merge_cells("E3:F3")
    sheet["Z900"].number_format = "0.00"
    book.create_sheet("Empty", 0)
    lists = book.create_sheet("Lists")
    lists["A1"], lists.sheet_state = "Köln", "hidden"


def computed(path):
    def change(book, sheet):
        sheet["B2"], sheet["A7"], sheet["A24"] = "=1+1", "#DIV/0!", "#N/A"

    return rewritten(workbook(path, change), b"<f>1+1</f><v />", b"<f>1+1</f><v>%d</v>" % houses()["rooms"][0])


def json_lines():
    objects = json.loads(houses().astype({"sold": str}).to_json(orient="records"))
    turned = [{key: row[key] for key in sorted(row, reverse=True) if row[key] is not None} for row in objects]
    return "\n".join(map(json.dumps, objects[:1] + turned[1:])).encode()


def save_every_way():
    header, body = csv().split(b"\n", 1)
    texts = {
        "semicolons.csv": csv(sep=";", decimal=",", date_format="%d.%m.%Y"),
        "tabs.tsv": csv(sep="\t", lineterminator="\r\n"),
        "pipes.txt": csv(sep="|", na_rep="NA"),
        "marked.csv": csv("utf-8-sig"),
        "utf16.txt": csv("utf-16", sep="\t"),
        "windows.csv": csv("cp1252"),
        "american.csv": csv(date_format="%m/%d/%Y"),
        "british.csv": csv(date_format="%d/%m/%y"),
        "spelled.csv": csv(date_format="%B %d, %Y"),
        "titled.csv": b"Houses sold,,,,\n\n" + header + b"\n,,,,\n" + body + b"\n\n",
        "packed.csv.gz": gzip.compress(csv()),
        "lines.jsonl": json_lines(),
        "packed_lines.jsonl.gz": gzip.compress(json_lines()),
        "array.json": houses().astype({"sold": str}).to_json(orient="records", indent=2).encode(),
        "columns.parquet": houses().to_parquet(),
    }
    for name, text in texts.items():
        Path(name).write_bytes(text)
    return [
        *texts,
        workbook("plain.xlsx"),
        workbook("misnamed.csv"),
        workbook("dressed.xlsx", dressed),
        workbook("mac.xlsx", lambda book, sheet: setattr(book, "epoch", CALENDAR_MAC_1904)),
        computed("computed.xlsx"),
    ]


def fit(cli, file, status=0):
    return cli("fit", file, "--target", "price", "--trials", 3, status=status)


def test_every_way_of_saving_gives_the_same_model_and_predictions(cli):
    Path("clean.csv").write_bytes(csv())
    fit(cli, "clean.csv")
    wanted = cli("predict", "clean", "clean.csv")
    assert len({row["prediction"] for row in wanted}) > ROWS / 2
    for file in save_every_way():
        assert cli("predict", "clean", file) == wanted, file
        fit(cli, file)
        assert cli("predict", file.split(".")[0], "clean.csv") == wanted, file


def scattered(book, sheet):
    for at in range(200, 8000):
        sheet.cell(at * 100, at, 1)


def bomb(path):
    with zipfile.ZipFile(workbook(path), "a", zipfile.ZIP_DEFLATED) as archive, archive.open("xl/pad", "w") as part:
        for _ in range(257):
            part.write(bytes(1 << 20))
    return path


def test_what_cannot_be_read_for_sure_is_named(cli):
    Path("clean.csv").write_bytes(csv())
    fit(cli, "clean.csv")
    early = houses().assign(sold=pandas.Timestamp("2024-01-02"))
    early.to_csv("days.csv", index=False, date_format="%d/%m/%Y")
    houses().astype({"sold": str}).to_json("by_column.json")
    Path("cut.jsonl").write_bytes(json_lines()[:-9])
    Path("cut.xlsx").write_bytes(Path(workbook("whole.xlsx")).read_bytes()[:-99])
    total = [None, None, "Total", None, houses()["price"].sum()]
    causes = {
        "days.csv": "day or the month first",
        "by_column.json": "one JSON object that holds all the rows",
        "cut.jsonl": f"line {ROWS} of cut.jsonl is not valid JSON",
        "cut.xlsx": "cannot be read as an xlsx workbook",
        workbook("total.xlsx", lambda book, sheet: sheet.append(total)): f"line {ROWS + 2} of total.xlsx is a row of",
        workbook("two.xlsx", lambda book, sheet: book.copy_worksheet(sheet)): "more than one sheet",
        workbook("formula.xlsx", lambda book, sheet: sheet.cell(4, 2, "=B2")): "line 4 of formula.xlsx has a formula",
        workbook("ref.xlsx", lambda book, sheet: sheet.cell(9, 1, "#REF!")): "line 9 of ref.xlsx, is not a number",
        workbook("scattered.xlsx", scattered): "100 gaps for each cell",
        bomb("bomb.xlsx"): "expands past the limit",
    }
    for file, cause in causes.items():
        assert cause in json.dumps(cli("predict", "clean", file, status=2)), file


def test_a_workbook_gives_values_and_not_their_display(cli):
    Path("clean.csv").write_bytes(csv())
    fit(cli, "clean.csv")
    cells = {
        "at": (datetime.datetime(2024, 1, 31, 13, 5, 30, 250_000), "2024-01-31 13:05:30.250"),
        "clock": (datetime.time(13, 5), "13:05:00"),
        "took": (datetime.timedelta(days=1, seconds=5), "86405"),
        "flag": (True, "true"),
        "code": ("007", "007"),
    }

    def change(book, sheet):
        for column, (name, (value, _)) in enumerate(cells.items(), 6):
            sheet.cell(1, column, name)
            sheet.cell(2, column, value)

    first = cli("predict", "clean", workbook("kinds.xlsx", change), "--keep", ",".join(cells))[0]
    assert {name: first[name] for name in cells} == {name: text for name, (_, text) in cells.items()}


def test_workbooks_and_json_lines_are_compared_by_rows(cli):
    for version, rooms in [("old", 8), ("new", 9)]:
        Path(version).mkdir()
        workbook(f"{version}/a.xlsx", lambda book, sheet, rooms=rooms: sheet.cell(2, 2, rooms))
        Path(f"{version}/b.jsonl").write_bytes(json_lines() + b'\n{"town": "Ulm", "rooms": %d}' % rooms)
        cli("data", "commit", "houses", version, *(["--branch", "new"] if version == "new" else []))
    modified = cli("data", "diff", "houses", "houses@new")["modified"]
    assert [file["table"]["columns"]["changed"] for file in modified] == [[{"name": "rooms", "cells": 1}]] * 2


@pytest.mark.parametrize("file", ["rows.jsonl", "rows.xlsx"])
def test_a_model_is_not_published_with_its_rows_in_any_format(file):
    def behind_notes(book, sheet):
        book.create_sheet("Notes", 0)["A1"] = "See the next sheet"

    Path("m").mkdir()
    Path("m/predict.sh").write_text("tail -n +2 | sed s/.*/1/")
    workbook(f"m/{file}", behind_notes) if file.endswith("xlsx") else Path("m", file).write_bytes(json_lines())
    with pytest.raises(graven.exceptions.InvalidInputError, match=f"{file} in the model's folder holds rows"):
        graven.market.publish(Path("m"), houses(), "price", tags="Finance", description="Prices", allow_commands=True)
