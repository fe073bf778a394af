import csv
import datetime
import io
import json
import pickle
import random
import re
import zipfile
from decimal import Decimal

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from harness import UsageError
from harness._tables.table import load_rows, rows_from


@pytest.fixture
def save(tmp_path):
    """Text as it is; for a workbook, a list of rows or a mapping of sheets."""

    def save(content, name="faq.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        if isinstance(content, str):
            path.write_bytes(content.encode())
            return path
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in (content if isinstance(content, dict) else {"Sheet": content}).items():
            sheet = book.create_sheet(title)
            for cells in rows:
                sheet.append(cells)
        book.save(path)
        return path

    return save


def refused(says):
    return pytest.raises(UsageError, match=re.escape(says))


def cells(rows):
    return [list(row.values()) for row in rows]


def test_a_row_finds_its_columns_however_they_are_spelt(save):
    path = save('ID,Order ID,Total (€),Subject,Also\n\n7, A1 ,,Billing,"[""x"", 2]"\n8,[sic],1,billing,\n')
    row, other = load_rows(path, ["order_id", "total"])
    assert (row["order_id"], row["ORDER-ID"], row["total"]) == ("A1", "A1", "")
    assert (row.id, row.subject, other.subject, row.place) == ("7", "Billing", "Billing", f"{path}, line 3")
    assert (row.value("also"), row.value("total"), other.value("order id")) == (["x", 2], None, "[sic]")
    assert list(dict(row)) == ["ID", "Order ID", "Total (€)", "Subject", "Also"]
    assert "nothing" not in row
    copy = pickle.loads(pickle.dumps(row))
    assert (copy, copy.id, copy["orderid"]) == (row, "7", "A1")


def test_a_row_cannot_be_changed():
    [row] = rows_from([{"tags": ["a"]}], "faq.yaml")
    row["tags"].append("b")
    assert row["tags"] == ["a"]
    with pytest.raises(TypeError):
        row["tags"] = []
    with pytest.raises(AttributeError):
        row.id = "other"


def test_json_keeps_its_types_and_rows_may_lack_a_key(save):
    path = save(
        '{"q": "a", "n": 0.5, "ok": false, "m": {"x": 1.5}}\n{"Q": "b", "n": NaN, "z": 0}\n', "a.jsonl"
    )
    first, second = load_rows(path, ["q", "z"])
    assert [first.value(name) for name in first] == ["a", 0.5, False, {"x": 1.5}, None]
    assert dict(second) == {"q": "b", "n": "", "ok": "", "m": "", "z": 0}


@pytest.mark.parametrize(
    "text",
    [
        '{"question": "a", "docs": [{"id": 1, "question": "b"}]}',
        '{"version": 1, "faq": [{"question": "a"}]}',
        '{"cases": [{"question": "a"}], "id": "faq"}',
        '{"first": {"question": "a"}}',
    ],
)
@pytest.mark.parametrize("columns", [(), ["question"]])
def test_one_json_object_is_a_row_or_holds_the_rows(save, text, columns):
    assert [row["question"] for row in load_rows(save(text, "a.json"), columns)] == ["a"]


def test_ids_and_identities_do_not_depend_on_how_the_table_was_saved(save, tmp_path):
    day = datetime.date(2024, 2, 1)
    typed = [
        {"question": "Café?", "total": 1234.5, "ok": True, "due": day, "any": ["x", "y"]},
        {"question": "Why?", "total": 12.0, "ok": False, "due": None, "any": None},
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(typed), tmp_path / "a.parquet")
    sources = [
        tmp_path / "a.parquet",
        save(json.dumps(typed, default=str), "a.json"),
        save('question,total,ok,due,any\nCafé?,"$1,234.50",true,2/1/2024,"[""x"",""y""]"\nWhy?,12,false,,'),
        save(
            "\ufeffFAQ;;;\r\n;;;\r\n;ANY;Due;OK;Total;Question;;\r\n0;;;FALSE;12,0;Why?;;\r\n;;;\r\n"
            '1;"[""x"", ""y""]";01.02.2024;TRUE;1.234,5;Cafe\u0301?;;\r\n',
            "b.csv",
        ),
        save([list(typed[0]), ["Café?", 1234.5, True, day, '["x", "y"]'], ["Why?", 12.0, False]], "a.xlsx"),
    ]
    wanted = {(row.id, row.identity) for row in rows_from(typed, "faq.yaml")}
    assert len(wanted) == 2
    for source in sources:
        assert {(row.id, row.identity) for row in load_rows(source)} == wanted, source


def test_a_made_id_is_stable():
    """Baselines store these."""
    [row] = rows_from([{"Question": "Why?", "total": "1.50", "note": ""}], "faq.yaml")
    assert (row.identity, row.id) == ('{"question": "Why?", "total": "1.5"}', "00f60ae4deaa")


def test_rows_that_differ_only_in_how_a_number_is_written_are_kept(save):
    ids = [row.id for row in load_rows(save("amount\n1000\n$1000\n1000.0\n01000"))]
    assert len(set(ids)) == 4
    assert [row.id for row in load_rows(save("amount\n01000\n1000.0\n$1000\n1000"))] == ids[::-1]


@pytest.mark.parametrize(("ids", "wanted"), [("1.0 2.0", "1 2"), ("1.0 1.1", "1.0 1.1"), ("007 7", "007 7")])
def test_ids_that_are_numbers(save, ids, wanted):
    assert [row.id for row in load_rows(save("\n".join(["id", *ids.split()])))] == wanted.split()


@pytest.mark.parametrize("columns", [(), ["word"]])
@pytest.mark.parametrize(
    "above", ["", "Glossary\n", "Glossary, spring\n\n", "Word;\n", "sep=;\n", "By:;Ann\n", "```csv\n"]
)
def test_the_header_is_found_under_a_title(save, above, columns):
    rows = load_rows(save(f"{above}word;german\nanswer;Antwort\nwell, then;nun\ncat;Katze\n"), columns)
    assert [row["word"] for row in rows] == ["answer", "well, then", "cat"]


@pytest.mark.parametrize("columns", [(), ["question"]])
@pytest.mark.parametrize("above", ["", "Questions\n", "Our FAQ\n\n", "Our FAQ, spring\n\n"])
@pytest.mark.parametrize("second", ["Hello, who is it?", '"Hello, who is it?"'])
def test_one_column(save, above, second, columns):
    rows = load_rows(save(f"{above}Question\nWhy?\n{second}\n\nA; b | c\n"), columns)
    assert [row["question"] for row in rows] == ["Why?", "Hello, who is it?", "A; b | c"]


@pytest.mark.parametrize(
    "text", ["word\ncat\ndog", "My words\n\nword\ncat\ndog", "word\n\ncat\n\ndog", "word,\ncat,\ndog,"]
)
def test_one_column_of_any_name(save, text):
    assert [dict(row) for row in load_rows(save(text))] == [{"word": "cat"}, {"word": "dog"}]


def test_a_markdown_table(save):
    assert cells(load_rows(save("| id | question |\n|---|:---:|\n| 1 | Why? |\n", "a.txt"))) == [
        ["1", "Why?"]
    ]


@pytest.mark.parametrize("seed", range(30))
def test_any_text_survives_any_separator(save, seed):
    rng = random.Random(seed)
    names = ["alpha", "beta", "gamma"][: rng.randint(1, 3)]
    rows = [
        [f"x{n}" + "".join(rng.choices(",;|\t\"'[]é\n a", k=rng.randrange(6))) + "y" for _ in names]
        for n in range(5)
    ]
    text = io.StringIO()
    csv.writer(text, delimiter=rng.choice(",;\t|")).writerows([names, *rows])
    path = save(text.getvalue())
    assert cells(load_rows(path, names[:1])) == cells(load_rows(path)) == rows


@pytest.mark.parametrize(
    ("separator", "typed", "wanted"),
    [
        (";", "1234,5|1.234,5|1 234,5|1\u202f234,50 €|1.234|1,234", "1234.5|1234.5|1234.5|1234.5|1234|1.234"),
        (";", "1,234", "1.234"),
        (";", "1,234|2.5", "1234|2.5"),
        (",", "1,234|$1,234.50|1.234|-$5|(7.5)|−3|12,34,567", "1234|1234.5|1.234|-5|-7.5|-3|1234567"),
        (",", "1,234|0,125", "1.234|0.125"),
        (",", "25%|1.2E+03|.5|１２|CHF 1'234.50|+4", "25|1200|0.5|12|1234.5|4"),
        ("\t", "1.234", "1.234"),
    ],
)
def test_numbers_are_read_as_the_file_writes_them(save, separator, typed, wanted):
    text = "\n".join(f'{at}{separator}"{cell}"' for at, cell in enumerate(typed.split("|")))
    rows = load_rows(save(f"id{separator}total\n{text}"))
    assert [row.number("total") for row in rows] == [*map(Decimal, wanted.split("|"))]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("id;n\n1;1.234", "line 2: 'n' is '1.234', which may be 1234 or 1.234; write 1234 or 1.2340"),
        ("id\tn\n1\t1,234", "may be 1234 or 1.234"),
        ("id;n\n1;1,234\n2;2.5\n3;2,5", "may be 1234 or 1.234"),
        *(
            (f"id;n\n1;{cell}", "not a number")
            for cell in ("about 5", "1,2,3", "10²", "NaN", "1 2", "", "1e9999")
        ),
    ],
)
def test_a_number_is_never_guessed(save, text, says):
    with refused(says):
        load_rows(save(text))[0].number("n")


@pytest.mark.parametrize(
    ("name", "text", "says"),
    [
        (
            "a.csv",
            "FAQ\n\nid;Questoin\n1;Why?",
            "a.csv: no column 'question'; add it, or change the name (did you mean Questoin?)",
        ),
        ("a.csv", "text,intent\nHi,greeting\nWhy,question\nBye,end", "(use one of text, intent)"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b"}', "no column 'question'"),
        ("a.csv", "id,question\n1,a\n1,b", "line 3: the id '1' is given twice, first in line 2"),
        ("a.csv", "question\na\nb\na", "line 4: the same as line 2; remove one"),
        ("a.csv", "id,question\n1,Why, then?", "line 2: more cells than the header has"),
        ("a.csv", "id,question,\n1,Why, then?,", "line 2: more cells than the header has"),
        ("a.csv", "question,Question\na,b", "line 1: two columns are named 'question'"),
        ("a.jsonl", '{"question": "a", "Question": "b"}\n{}', "line 1: two columns are named"),
        ("a.csv", "id,question\n", "holds no cases"),
        ("a.csv", "id,question\n1,#REF!", "line 2: 'question' is #REF!, a formula's error"),
        ("a.csv", "question,n\na,1.5\nb,2\nTotal,3.5", "line 4: this looks like a row of totals"),
        ("a.csv", "question,n\n,(kg)\nb,2", "line 2: this looks like a row of units"),
        ("a.json", '["Why?"]', "row 1: not a row"),
        ("a.json", '[{"question": "a", "id": [1]}]', "row 1: its id is a list"),
        ("a.xlsx", "id,question", "cannot be read as a workbook"),
        ("a.xls", "", "save it as CSV (UTF-8), XLSX"),
    ],
)
def test_a_bad_table_is_one_line(save, name, text, says):
    with refused(says) as error:
        load_rows(save(text, name), ["question"])
    assert name in str(error.value)
    assert "\n" not in str(error.value)


def test_text_that_is_not_utf8_is_refused_wherever_it_stands(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"question\n" + b"".join(b"q%d\n" % n for n in range(5000)) + b"caf\xe9")
    with refused("not UTF-8 text"):
        load_rows(tmp_path / "a.csv")


def test_an_inline_list_names_its_lines():
    with refused("faq.yaml, line 9: the id 'a' is given twice, first in line 4"):
        rows_from([{"id": "a"}, {"ID": "a"}], "faq.yaml", [4, 9])
    with refused("faq.yaml: no column 'question'"):
        rows_from([{"id": "a"}], "faq.yaml", columns=["question"])


def test_a_folders_files_are_subjects(save, tmp_path):
    save("question\nWhy?", "all/billing.csv")
    save([["question", "subject"], ["How?"], ["Who?", "people"]], "all/returns.xlsx")
    assert [row.subject for row in load_rows(tmp_path / "all")] == ["billing", "returns", "people"]


def test_hub_rows_cannot_be_mended_so_repeats_are_kept(monkeypatch):
    rows = [{"id": 1, "question": "a"}, {"id": 1, "question": "b"}, {"question": "c"}, {"question": "c"}]
    monkeypatch.setattr("harness._tables.hub.rows_of", lambda found, config: rows)
    assert len({row.id for row in load_rows("hf:some/set:main", ["question"])}) == 4


def test_a_workbooks_cells_read_as_they_are_shown(save):
    values = [
        datetime.datetime(2024, 2, 1),
        datetime.datetime(2024, 2, 1, 9, 30),
        3.0,
        0.1 + 0.2,
        1.234,
        0.07,
        123,
    ]
    path = save([list("abcdefg"), values], "a.xlsx")
    book = openpyxl.load_workbook(path)
    book.active["F2"].number_format, book.active["G2"].number_format = "0%", "00000"
    book.save(path)
    [row] = load_rows(path)
    assert (
        json.dumps([*row.values()]) == '["2024-02-01", "2024-02-01 09:30:00", 3, 0.3, 1.234, "7%", "00123"]'
    )
    assert (row.number("e"), row.number("f"), row.place) == (Decimal("1.234"), 7, f"{path}, row 2")


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, change(content) if "worksheets/" in name else content)


def test_a_formula_gives_its_saved_result_and_is_refused_without_one(save):
    path = save([["id", "total", "note"], ["a", 1], ["b", "=2*3", '=""']], "a.xlsx")
    with refused("row 3: a formula has no saved result"):
        load_rows(path)
    rewrite(path, lambda xml: re.sub(rb"3</f><v ?(/>|></v>)", b"3</f><v>6</v>", xml))
    rewrite(path, lambda xml: xml.replace(b'r="C3"', b'r="C3" t="str"').replace(b"A1:C3", b"A1"))
    assert cells(load_rows(path)) == [["a", 1, ""], ["b", 6, ""]]


def test_a_workbook_past_the_limit_is_refused(save, monkeypatch):
    path = save([["question"], *(["x" * 30_000 + str(n)] for n in range(40))], "a.xlsx")
    monkeypatch.setattr("harness._tables.workbook.MAX_MB", 1)
    with refused("limit of 1 MB once unpacked"):
        load_rows(path)


@pytest.mark.parametrize("columns", [(), ["question"]])
def test_sheets_with_cases_are_subjects_and_the_others_are_not_read(save, columns):
    sheets = {
        "Notes": [["Read me"], ["Ask Ann", "on Mondays"]],
        "Billing": [["Spring"], [], [None, "Question", "n"], [None, "Why?", 1, "a note beside the table"]],
        "Returns": [["n", "question"], [2, "How?"]],
        "Old": [["n", "question"], [3, "Who?"]],
    }
    sheets["Billing"].append([None, "When?", 4])
    path = save(sheets, "a.xlsx")
    book = openpyxl.load_workbook(path)
    book["Old"].sheet_state = "hidden"
    book.save(path)
    rows = load_rows(path, columns)
    assert [(row.subject, row["n"]) for row in rows] == [("Billing", 1), ("Billing", 4), ("Returns", 2)]
    assert rows[2].place == f"{path}#Returns, row 2"
    assert [(row.subject, row["n"]) for row in load_rows(f"{path}#Old", columns)] == [("", 3)]


def test_sheets_with_different_columns_need_a_name(save):
    path = save({"One": [["a", "b"], [1, 2]], "Two": [["c", "d"], [1, 2]]}, "a.xlsx")
    with refused(f"its sheets have different columns (One, Two); name one, as in {path}#One"):
        load_rows(path)
    with refused("a.xlsx#Two: no column 'e'"):
        load_rows(path, ["c", "e"])


def _nested(rng, depth):
    kind = rng.choice(["text", "text", "other", *["list", "dict"] * bool(depth)])
    if kind == "list":
        return [_nested(rng, depth - 1) for _ in range(rng.randrange(4))]
    if kind == "dict":
        return {f"k'{at}": _nested(rng, depth - 1) for at in range(rng.randrange(3))}
    if kind == "other":
        return rng.choice([None, True, 3, -0.5])
    return "".join(rng.choices(["a", " ", "'", '"', "\\", "\n", "] [", "é", "None ", ",", "\x00"], k=6))


def test_a_cell_as_pandas_saves_it_keeps_its_structure():
    rng = random.Random(0)
    values = [["text", _nested(rng, 3)] for _ in range(300)]
    rows = rows_from([{"id": at, "cell": repr(value)} for at, value in enumerate(values)], "list")
    assert [row.value("cell") for row in rows] == values


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("['a\\n' 'b'\n 'c']", ["a\n", "b", "c"]),
        ("{'text': array(['x', 'y'], dtype=object), 'at': array([3], dtype=int32)}", {"text": ["x", "y"], "at": [3]}),
        ("[{'a': nan} {'a': np.float64(0.5)}]", [{"a": None}, {"a": 0.5}]),
        ("[INST] say 'hi' [/INST]", "[INST] say 'hi' [/INST]"),
        ("[open('file')]", "[open('file')]"),
        ("{'a', 'b'}", "{'a', 'b'}"),
    ],
)  # fmt: skip
def test_arrays_are_read_and_other_brackets_stay_text(cell, value):
    assert rows_from([{"cell": cell}], "list")[0].value("cell") == value


def test_grouped_rows_take_the_fields_of_their_groups(save):
    questions = [{"id": "q1", "question": "Who?"}, {"id": "q2", "question": "When?"}]
    data = {"version": "v2", "data": [{"title": "T", "paragraphs": [{"context": "C", "qas": questions}]}]}
    rows = load_rows(save(json.dumps(data), "dev.json"), ["context", "question"])
    assert [dict(row) for row in rows] == [{"title": "T", "context": "C", **one} for one in questions]
