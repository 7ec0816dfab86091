import csv
import io
import json

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mathbench_tasks.data.tables import DATA_LIMIT, read_table
from mathbench_tasks.errors import DataError
from mathbench_tasks.options import Options
from mathbench_tasks.suites.answerbench import AnswerBench

HEADER = ["Problem ID", "Problem", "Short Answer"]
ROWS = [["1", 'Solve "x; y",\nfor 数', "0.10"], ["2", "Count.", "[0, 1]"]]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def as_csv(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def as_parquet():
    content = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(OBJECTS), content)
    return content.getvalue()


def load(tmp_path, content, name="rows.csv"):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    problems, _ = AnswerBench("task", Options(data=path)).load()
    return [[problem.id, problem.statement, problem.gold] for problem in problems]


SAVED = {
    "bom": as_csv().encode("utf-8-sig"),
    "utf-16": as_csv(delimiter="\t").encode("utf-16"),
    "utf-16-be": ("\ufeff" + as_csv()).encode("utf-16-be"),
    "utf-32": as_csv().encode("utf-32"),
    "space-after-a-quote": as_csv().replace('1]"', '1]" '),
    "crlf": as_csv().replace("\n", "\r\n"),
    "cr": as_csv().replace("\n", "\r"),
    "semicolons": "sep=;\n" + as_csv(delimiter=";"),
    "header-case": as_csv([["PROBLEM_ID", " problem ", "short answer"], *ROWS]),
    "blank-rows": as_csv([[], HEADER, ["", "", ""], ROWS[0], [], ROWS[1], [" "]]),
    "title": as_csv([["Our problems, March"], [], HEADER, *ROWS]),
    "trailing-separators": as_csv([[*row, "", ""] for row in (HEADER, *ROWS)]),
    "index-column": as_csv([["", *HEADER], *([n, *row] for n, row in enumerate(ROWS))]),
    "header-again": as_csv([HEADER, ROWS[0], HEADER, ROWS[1]]),
    "no-final-newline": as_csv(quoting=csv.QUOTE_ALL).rstrip(),
    "json": json.dumps(OBJECTS, indent=1).replace('"0.10"', "0.10").replace('"1"', "1"),
    "jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, OBJECTS)),
    "parquet": as_parquet(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, form):
    assert load(tmp_path, SAVED[form]) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "Problem ID,Problem,Answer\n1,a,b\n",
            'line 1: no "Short Answer" column. Columns found: Problem ID, Problem, Answer',
        ),
        (as_csv() + "3,a, b,c\n", r'row 3 \(line 5\): "3" has 4 cells under 3 columns'),
        (as_csv() + "3,a\n", "row 3 .* shifted"),
        (as_csv() + '3,a,"b\n4,c,d\n', "row 3 .* never closes"),
        (as_csv() + '3,"a,b\n4,c,d\n5,"e",f\n', r"row 3 \(line 5\).* unclosed quote, which runs on over 2 more lines"),
        (as_csv(delimiter="\t") + '3\t"a\tb\n4\tSay "c"\td\n', "row 3 .* unclosed quote"),
        (as_csv() + '3,"a,b\n4,A rod of 12",d\n', "row 3 .* 2 lines each look like a row"),
        (as_csv() + '3,"Good" numbers,b\n', "row 3 .* closes before its cell ends"),
        (json.dumps(OBJECTS[0])[:-1] + ', "Problem": "b"}', 'line 1: .*the key "Problem" is there twice'),
        ('{"Problem": "\\sqrt{2}"}', "line 1: broken JSON .* Write each backslash twice"),
        ('{"Problem": ' + "[" * 100_000, "line 1: .*nested too deeply"),
        (json.dumps(OBJECTS[0] | {"short_answer": "1", "SHORT ANSWER": "2"}).replace("Short A", "x"), "Rename one"),
        ((as_csv() + "".join(f"p{n},a,b\n" for n in range(3000))).encode() + b"x,\xe9,1", "line 3005: the encoding"),
        (as_csv() + "1,a,b\n", r'row 3 .* duplicate id "1", first seen in row 1'),
        (as_csv() + "3,a, \n", 'row 3 .* "Short Answer" is empty'),
        (as_csv([HEADER, ["1", "café", "2"]]).encode("cp1252"), "line 2: the encoding is not UTF-8"),
        (as_csv([[*HEADER, "problem"]]), 'the column "Problem" is there twice'),
        (as_csv() + "3,a,$$\n", 'row 3 .* "Short Answer" holds no answer'),
        (as_csv([HEADER]), "has no rows"),
        ("", "has no rows"),
        (b"PK\3\4", "not text"),
        (as_parquet()[:-9], "a damaged Parquet file"),
        (json.dumps(OBJECTS[0]) + '\n{"Problem": ', "line 2: broken JSON"),
        (json.dumps(OBJECTS[0] | {"Short Answer": float("nan")}), 'line 1: "Short Answer" is empty'),
        (json.dumps([OBJECTS[0], 3]), "row 2: expected a JSON object"),
    ],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(tmp_path, content, message):
    with pytest.raises(DataError, match=f"rows.csv.*{message}"):
        load(tmp_path, content)


@pytest.mark.parametrize(
    ("gold", "cause"),
    [
        *((gold, "a missing value") for gold in ("NaN", "nan", "n/a", "NA", "#VALUE!", "#DIV/0!", "#N/A", "NULL", "-")),
        *((gold, "a date") for gold in ("2-Jan", "2025-04-05 00:00:00", "1/2/2025")),
        *((gold, "a negative number") for gold in ("(3.25)", "3.25-")),
        ("1.23457E+11", "has been rounded"),
        *((gold, "ambiguous in a file with semicolons") for gold in ("2,5", "-1.234,5", "1,000")),
    ],
)
def test_a_gold_that_is_no_answer_is_refused(tmp_path, gold, cause):
    path = tmp_path / "rows.csv"
    path.write_text(as_csv([["id", "gold"], [1, gold]], delimiter=";"))
    with pytest.raises(DataError, match=f"rows.csv, row 1 .*{cause}"):
        next(read_table(path, ("gold",))).answer("gold")


def test_answers_that_only_resemble_faults_are_kept(tmp_path):
    golds = ["None", "na", r"\text{NaN}", "2, 5", "2.5", "2,3,5", "1/2/3", "6.02E+23", "(3)", "-1", "#A"]
    path = tmp_path / "rows.csv"
    path.write_text(as_csv([["id", "gold"], *enumerate(golds)], delimiter=";"))
    assert [row.answer("gold") for row in read_table(path, ("gold",))] == golds


@pytest.mark.parametrize(
    "typed",
    [r"It is \boxed{\frac{1}{2}}.", r"2\times3\right)", r"\tan\theta", r"x\neq0", r"Let $a \ne b$.", r"\boxed{\nu}"],
)
def test_single_backslashes_in_json_are_put_back_with_a_warning(tmp_path, caplog, typed):
    assert load(tmp_path, f'{{"Problem ID": 1, "Problem": "{typed}", "Short Answer": "{typed}"}}') == [
        ["1", typed, typed]
    ]
    assert 'rows.csv, line 1: in "Problem", the single backslash of' in caplog.text


@pytest.mark.parametrize("text", ["So $a = 1$\ne = 2 and $b$", "Cases:\ni) one\n\tthe end", "$$\nu = 3\n$$", "A\fPage"])
def test_real_line_breaks_and_tabs_in_json_are_kept(tmp_path, caplog, text):
    assert load(tmp_path, json.dumps(OBJECTS[0] | {"Problem": text}))[0][1] == text
    assert not caplog.text


def test_valid_csv_that_may_hide_a_row_is_read_with_a_warning(tmp_path, caplog):
    path = tmp_path / "rows.csv"
    path.write_text('problem,answer\n"Count.,5\nHalve a rod of 12",6\n')
    assert [row.text("answer") for row in read_table(path, ("problem",))] == ["6"]
    assert "rows.csv, row 1 (line 2): a quoted cell whose 2 lines each look like a row" in caplog.text


def test_a_file_over_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(DATA_LIMIT + 1)
    with pytest.raises(DataError, match="over the size limit of 1 GiB"):
        next(read_table(tmp_path / "huge.csv", HEADER))


def test_a_resaved_copy_of_the_published_file_is_mended_too(real_data, tmp_path):
    with (real_data / "imobench/answerbench_v2.csv").open(newline="") as file:
        resaved = as_csv(csv.reader(file), delimiter=";", lineterminator="\r\n").encode("utf-8-sig")
    published, _ = AnswerBench("task", Options()).load()
    assert load(tmp_path, resaved) == [[problem.id, problem.statement, problem.gold] for problem in published]


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text("ab ,;\t|\"'\n\\{é数", max_size=12), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_cell_survives_any_separator(tmp_path, cells, separator):
    path = tmp_path / "any.csv"
    path.write_text(as_csv([["id", "text"], *enumerate(cells)], delimiter=separator))
    assert [row.optional("text") for row in read_table(path, ("id", "text"))] == cells
