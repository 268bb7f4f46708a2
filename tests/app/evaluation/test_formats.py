"""Each benchmark's own file, and files as people save them."""

import csv
import io
import json

import pyarrow
import pytest
from pyarrow import parquet

from longtake.app.evaluation import rows
from longtake.app.evaluation.formats import read_questions
from longtake.app.evaluation.questions import filter_questions, select_gradable
from longtake.core.errors import InputError

ANIMALS = ["fox", "whale", "frog"]
LETTERED = ["A. fox", "B. whale", "C. frog"]
ASKED = {"question": "What is blue?"}
PRO = ASKED | {"video": "sea.mp4", "options": LETTERED, "answer": "B", "answer_text": "whale"}
MME = ASKED | {"question_id": "7-1", "task_type": "Colour", "options": LETTERED, "answer": "B"}
EGO = ASKED | {"q_uid": "sea-1"} | {f"option {n}": each for n, each in enumerate(ANIMALS)}
LVB = ASKED | {"id": "sea_0", "video_id": "sea", "video_path": "sea.mp4", "candidates": ANIMALS}
NEXT = (
    "video,question,answer,qid,type,a0,a1,a2\n"
    '7001,"what is blue, señor",1,4,TP,fox,whale,N/A\n'
    "7002,what is red,0,4,DO,fox,whale,frog\n"
)


@pytest.fixture
def read(tmp_path):
    def saved(content, name="questions.json"):
        path = tmp_path / name
        if name.endswith(".parquet") and isinstance(content, list):
            parquet.write_table(pyarrow.Table.from_pylist(content), path)
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            path.write_bytes(
                (content if isinstance(content, str) else json.dumps(content)).encode()
            )
        return read_questions(path)

    return saved


def gist(questions):
    return [(e.id, e.video, e.text, e.options, e.answer, e.types, e.digest) for e in questions]


def test_videoeval_pro_reads_alike_from_parquet_and_json_lines(read):
    row = PRO | {"qa_type": "Local", "meta": {"spans": [[8, 11.5]]}}
    name, (first, twin) = read(f"{json.dumps(row)}\n" * 2, "q.jsonl")
    assert (name, first.video, first.answer) == ("VideoEval-Pro", "sea.mp4", "B")
    assert (first.answer_text, first.spans) == ("whale", [(8, 11.5)])
    assert first.id != twin.id
    packed = row | {"meta": json.dumps(row["meta"])}
    assert gist(read([packed, packed], "q.parquet")[1]) == gist([first, twin])
    assert read([PRO | {"question": "Why?"}, row])[1][1].id == first.id


def test_videomme_is_flat_or_nested(read):
    flat = MME | {"video_id": "7", "videoID": "sEa", "duration": "long"}
    for name in ("q.json", "q.parquet"):
        benchmark, (found,) = read([flat], name)
        assert (benchmark, found.id, found.video, found.answer) == ("Video-MME", "7-1", "sEa", "B")
        assert found.types == {"duration": ["long"], "task_type": ["Colour"]}
    (nested,) = read([{"video_id": "7", "duration": "long", "questions": [MME]}])[1]
    assert (nested.video, nested.types) == ("7", found.types)


def test_nextqa_counts_from_zero(read):
    name, (first, second) = read(NEXT, "val.csv")
    assert (name, first.id, first.answer, second.answer) == ("NExT-QA", "7001_4", "B", "A")
    assert first.options == ["fox", "whale", "N/A"]
    assert first.types == {"category": ["temporal"], "type": ["TN"]}


def test_egoschema_takes_its_answers_from_beside_it(read, tmp_path):
    both = [EGO, EGO | {"q_uid": "sea-2"}]
    name, found = read(both)
    assert (name, [each.answer for each in found]) == ("EgoSchema", [None, None])
    assert select_gradable(found, ask_open=True) == found
    (tmp_path / "subset_answers.json").write_text('{"sea-2": 0, "other": 1}')
    (graded,) = select_gradable(read(both)[1], ask_open=True)
    assert (graded.video, graded.options, graded.answer) == ("sea-2", ANIMALS, "A")


def test_longvideobench_has_subtitles_and_a_test_set_with_no_answers(read):
    given = {"correct_choice": 1, "subtitle_path": "s.json", "starting_timestamp_for_subtitles": 9}
    name, (val, test) = read([LVB | given, LVB | {"id": "sea_1"}])
    assert (name, val.answer, test.answer) == ("LongVideoBench", "B", None)
    assert (val.subtitles.name, val.subtitles.offset) == ("s.json", 9)


def test_lvbench_has_options_in_the_question_and_several_types(read):
    text = "What is blue?\n(A) not (B) at all\n(B) a whale\n(C) a frog"
    asked = {"uid": 3, "question": text, "answer": "B", "question_type": ["colour", "animal"]}
    name, (found,) = read({"key": "sea", "type": "film", "qa": [asked]}, "meta.jsonl")
    assert (name, found.id, found.video, found.text) == ("LVBench", "3", "sea", "What is blue?")
    assert found.options == ["not (B) at all", "a whale", "a frog"]
    assert found.types == {"question_type": ["colour", "animal"]}


@pytest.mark.parametrize(
    "saved",
    [
        NEXT.encode("utf-8-sig"),
        NEXT.replace("\n", "\r\n"),
        NEXT.replace("\n", "\r"),
        NEXT.replace(",", "\t").replace("\t ", ", ").encode("utf-16"),
        "sep=;\n" + NEXT.replace(",", ";").replace("; ", ", "),
        NEXT.replace("video,question", " Video ,QUESTION").replace("TP", "tp"),
        "Questions, for review\n\n" + NEXT.replace("\n", " \n,,,,,,,\n\n"),
        NEXT.replace("\n", ",,\n").replace("7001", "7001.0").replace(",1,4", ",1.0,4"),
        NEXT + NEXT.splitlines()[0],
        NEXT.replace("TP", "\uff34\uff30.").replace("7002", "\uff17002"),
    ],
)
def test_a_table_as_people_save_it(read, saved):
    assert gist(read(saved, "saved.csv")[1]) == gist(read(NEXT, "val.csv")[1])


@pytest.mark.parametrize(
    ("encoding", "question"),
    [
        ("cp1252", "What\u2019s in the café, señor?"),
        ("cp1251", "Какого цвета кит в море?"),
        ("cp932", "クジラは何色ですか"),
    ],
)
def test_excels_default_csv_is_read_in_its_code_page(read, encoding, question):
    saved = NEXT.replace("what is blue, señor", question).replace("\n", "\r\n").encode(encoding)
    assert [each.text for each in read(saved, "saved.csv")[1]] == [question, "what is red"]


@pytest.mark.parametrize(
    ("column", "meta"),
    [
        ("meta", "{'spans': [[8, 11.5], [20, 21]], 'checked': True, 'note': None}"),
        ("meta", "{'spans': [(np.float64(8.0), np.float64(11.5)), (20, 21)], 'note': nan}"),
        ("meta", "{'spans': array([array([ 8. , 11.5]),\n  array([20., 21.])], dtype=object)}"),
        ("meta.spans", "[[8.0, 11.5], [20.0, 21.0]]"),
        ("meta.spans", "[[ 8.  11.5]\n [20.  21. ]]"),
    ],
)
@pytest.mark.parametrize(
    "options", [json.dumps(LETTERED), str(LETTERED), "['A. fox' 'B. whale'\n 'C. frog']"]
)
def test_a_table_as_pandas_writes_it_keeps_its_spans(read, column, meta, options):
    table = io.StringIO()
    csv.writer(table).writerows(
        [
            ["", "video", "question", "options", "answer", column],
            [0, "sea.mp4", "What?", options, "B", meta],
        ]
    )
    (found,) = read(table.getvalue(), "saved.csv")[1]
    assert (found.options, found.spans) == (LETTERED, [(8, 11.5), (20, 21)])


def test_json_by_columns_is_read_as_its_rows(read):
    table = [PRO | {"meta": {"spans": [[8, 9]]}}, PRO | {"question": "Why?", "meta": None}]
    columns = {name: {str(n): row[name] for n, row in enumerate(table)} for name in table[0]}
    found = read(columns)[1]
    assert gist(found) == gist(read(table)[1])
    assert [each.spans for each in found] == [[(8, 9)], []]


@pytest.mark.parametrize(
    "saved",
    [
        f"\r\n{json.dumps(PRO)} \r\n\r\n{{}}\r\n".encode("utf-8-sig"),
        json.dumps([PRO], indent=2).encode("utf-16"),
        json.dumps(PRO, indent=2),
        json.dumps({name.upper(): value for name, value in PRO.items()}),
        *(json.dumps(PRO | {"answer": each}) for each in ("b ", "(B)", "B.", "B. whale")),
        'video;question;options;answer;answer_text\nsea.mp4;What is blue? ;"{}";b;whale'.format(
            json.dumps(LETTERED).replace('"', '""')
        ),
    ],
)
def test_json_as_people_save_it(read, saved):
    assert gist(read(saved, "saved.txt")[1]) == gist(read([PRO])[1])


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "q.csv", "holds no question"),
        (bytes(range(256)), "q.csv", "line 2: .* save it as JSON or CSV in UTF-8"),
        (NEXT.replace('"', ""), "q.csv", "line 2: this has 9 cells"),
        (NEXT.replace(",frog", ""), "q.csv", "line 3: this has 7 cells"),
        (NEXT.replace(",0,4", ",3,4"), "q.csv", "line 3: .* a number from 0 to 2"),
        (NEXT.replace("7002", "7.00E+03"), "q.csv", "line 3: `video` was saved as the number"),
        (NEXT.replace("7002", "7001"), "q.csv", "line 3: the id '7001_4' is also that of .*line 2"),
        (NEXT.replace("a2", "A1"), "q.csv", "line 1: two fields are called 'a1'"),
        ("a,b\n1,2\n", "q.csv", "`question` column"),
        (f"{json.dumps(PRO)}\n\n{{'video': 1}}", "q.jsonl", "line 3: this is not JSON"),
        ("[" * 100_000, "q.json", "nested too deeply"),
        ([PRO, 5], "q.json", "item 2: this is not an object"),
        ([{"query": "a fox"}], "q.json", "the fields query are not those of"),
        ([PRO | {"answer": 1}], "q.json", "names no option; write one of ABC"),
        ([PRO | {"answer": "A whale"}], "q.json", "names no option"),
        ([PRO | {"options": "fox or whale"}], "q.json", "this has 1"),
        ([PRO | {"options": ["B. fox", "A. whale"]}], "q.json", "out of order"),
        ([PRO | {"options": ["fox", " ", "frog"]}], "q.json", "option B is empty"),
        ([PRO | {"question": None}], "q.json", "`question` is empty"),
        ([PRO | {"question": "?" * 4001}], "q.json", "over 4,000 characters"),
        ([PRO | {"meta": {"spans": [[5, 1]]}}], "q.json", "`meta.spans`"),
        ([PRO | {"meta": "{'spans': [[5, 6]"}], "q.json", "`meta` cannot be read"),
        (b"PAR1 and no more", "q.parquet", "damaged Parquet"),
    ],
    ids=lambda each: each[-30:] if isinstance(each, str) else "",
)
def test_a_bad_file_is_refused_with_its_line_and_cause(read, content, name, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_FILE_BYTES"])
def test_a_file_that_is_too_large_is_refused(read, monkeypatch, limit):
    monkeypatch.setattr(rows, limit, 1)
    for name in ("q.json", "q.parquet"):
        with pytest.raises(InputError, match="split it"):
            read([PRO, PRO], name)


def test_only_takes_any_value_of_a_field_and_every_field(read):
    questions = read(NEXT, "val.csv")[1]

    def ids(*conditions):
        return [each.id for each in filter_questions(questions, conditions)]

    assert ids("Category=Temporal") == ids("type=TP") == ids("id=7001_4") == ["7001_4"]
    assert ids("video=7001", "video=7002", "qid=4") == ["7001_4", "7002_4"]
    for conditions, message in [
        (["long"], "FIELD=VALUE"),
        (["length=long"], "takes a0, a1"),
        (["video=7001", "video=9"], "there are 7001, 7002"),
        (["video=7001", "type=DO"], "at once"),
    ]:
        with pytest.raises(InputError, match=message):
            ids(*conditions)
