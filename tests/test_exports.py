"""Logs in one table, and random logs in every accepted form, whole or damaged."""

import ast
import csv
import gzip
import io
import re
import warnings

import duckdb
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ecimp

BIG = 1_812_345_678_901_234_560
X = pd.DataFrame(
    [
        (BIG + 1, None, None, "ana", "2024-05-01T08:00:00.000Z", "Plum jam, at last"),
        (BIG + 2, BIG + 1, None, "u1", "2024-05-01T08:10:00.000Z", "RT Plum jam, at last"),
        (BIG + 3, None, None, "bo", "2024-05-02T19:00:00.000Z", "Derby day"),
        (BIG + 4, None, BIG + 3, "u1", "2024-05-02T19:05:00.000Z", "Who plays?"),
        (BIG + 5, None, BIG + 4, "u2", "2024-05-02T19:06:00.000Z", "We do"),
        (BIG + 6, BIG + 5, None, "u3", "2024-05-02T19:07:00.000Z", "RT We do"),
        (BIG + 7, None, None, "ana", "2024-05-03T08:00:00.000Z", "Rye loaf"),
        (BIG + 8, BIG - 9, None, "u2", "2024-05-03T09:00:00.000Z", "RT an older post"),
    ],
    columns=["id", "retweeted.id", "replied_to.id", "author_id", "created_at", "text"],
    dtype=object,
).map(str, na_action="ignore")
MAPPING = {"post_id": "id", "parent_id": ["retweeted.id", "replied_to.id"]}


def audiences(log):
    spans = zip(log.posts["post_id"], log.starts, log.starts[1:], strict=False)
    return {post: log.user_ids[log.members[start:end]].tolist() for post, start, end in spans}


def save(frame, path, separator=",", encoding="utf-8", ending="\n"):
    if path.suffix == ".frame":
        return frame
    if path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    elif path.suffix == ".parquet":
        duckdb.from_df(frame).write_parquet(str(path))
    else:
        content = frame.to_csv(index=False, sep=separator, lineterminator=ending).encode(encoding)
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def table(text):
    return pd.DataFrame(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("form", ["csv", "parquet", "xlsx", "frame"])
def test_an_export_in_one_table(form, tmp_path):
    source = save(X, tmp_path / f"export.{form}")
    with pytest.warns(UserWarning, match=f"1 row about unknown posts.*'{BIG - 9}'"):
        log = ecimp.read_log(source, columns=MAPPING)
    expected = {f"{BIG + 1}": ["u1"], f"{BIG + 3}": ["u1", "u2", "u3"], f"{BIG + 7}": []}
    assert audiences(log) == expected and log.posts["time"][0] == X["created_at"][0]


def test_the_message_shows_a_mapping_that_works():
    with pytest.raises(ValueError, match="its columns are: id, retweeted.id, replied") as caught:
        ecimp.read_log(X)
    assert ast.literal_eval(re.search(r"columns=(\{.*\})", str(caught.value))[1]) == MAPPING


def test_a_world_takes_the_same_source(tmp_path):
    source = save(X[:-1], tmp_path / "export.csv", encoding="utf-16")
    world = ecimp.load_world(source, columns=MAPPING, encoding="utf-16")
    assert world.summary()["reposts"].to_dict() == {"bo": 3, "ana": 1}


@pytest.mark.parametrize("form", ["csv", "xlsx", "frame"])
def test_parents_that_pandas_read_as_floats_are_refused(form, tmp_path):
    rounded = pd.read_csv(save(X, tmp_path / "whole.csv"))
    with pytest.raises(ValueError, match="rounded.*dtype=str"):
        ecimp.read_log(save(rounded, tmp_path / f"export.{form}"), columns=MAPPING)


def test_a_reddit_thread_runs_through_a_deleted_comment():
    rows = table(
        "id,parent_id,author,title\nq1,,ana,Jam\nc1,t3_q1,[deleted],\nc2,t1_c1,u1,\nc3,t1_c2,u2,\n"
    )
    with pytest.warns(UserWarning, match="1 row with no user, or a deleted one"):
        log = ecimp.read_log(
            rows, columns={"post_id": "id", "author_id": "author", "text": "title"}
        )
    assert audiences(log) == {"q1": ["u1", "u2"]}


@pytest.mark.parametrize("none", ["", "NA", "null", "0", "1"])
def test_a_post_has_no_parent_or_is_its_own(none):
    rows = table(f"post_id,parent_id,author_id,text\n1,{none},ana,Jam\n,1,u1,\n,1,u2,\n")
    assert audiences(ecimp.read_log(rows)) == {"1": ["u1", "u2"]}


def test_a_deep_thread_belongs_to_its_root():
    ids = range(1, 1026)
    rows = pd.DataFrame({"post_id": ids, "parent_id": range(1025), "author_id": ids, "text": "a"})
    assert len(audiences(ecimp.read_log(rows))["1"]) == 1024


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,,ana,Jam\n2,3,u,\n3,2,v,\n", "row 1: post_id '2' is in a thread that goes round"),
        ("1,,ana,Jam\n2,,bo,Rye\n3,1,u,\n3,2,u,\n", "row 3: post_id '3' has two parents"),
        ("1,,ana,Jam\n2,tweet-1,u,\n", "'tweet-1' matches no post.* '1'"),
        ("1,,ana,Jam\n2,,bo,Rye\n", "no row has a parent_id.*cannot be told from old"),
    ],
)
def test_broken_threads_are_named(rows, message):
    with pytest.raises(ValueError, match=message):
        ecimp.read_log(table("post_id,parent_id,author_id,text\n" + rows))


def test_counts_are_refused_with_the_reason():
    with pytest.raises(ValueError, match="retweet_count.*new users cannot be told from old"):
        ecimp.read_log(table("post_id,author_id,text,retweet_count\n1,ana,Jam,40\n"))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"id": "post_id"}, "columns must map some of .*'post_id'.* to your names"),
        (MAPPING | {"parent_id": ["retweeted.id", "quoted.id"]}, "has no column quoted.id;"),
        (MAPPING | {"time": "when"}, "has no column when;"),
    ],
)
def test_a_mistyped_mapping_is_refused(columns, message):
    with pytest.raises(ValueError, match=message):
        ecimp.read_log(X, columns=columns)


def test_further_sheets_are_reported(tmp_path):
    with pd.ExcelWriter(tmp_path / "export.xlsx") as book:
        pd.DataFrame({"Report": ["Spring"]}).to_excel(book, sheet_name="Cover")
        X[:2].to_excel(book, sheet_name="May", startrow=2)
        X[2:].to_excel(book, sheet_name="June")
    with pytest.warns(UserWarning, match="only the sheet 'May'"):
        assert len(ecimp.read_log(tmp_path / "export.xlsx", columns=MAPPING).posts) == 1


@st.composite
def threads(draw, alphabet):
    """A log in one table with its rows shuffled, and each row's root."""
    name = draw(st.sampled_from([str, "{:03}".format, "p{}".format, lambda i: str(BIG + i)]))
    posts, responses = draw(st.integers(3, 5)), draw(st.integers(3, 8))
    rows = []
    for row in range(posts + responses):
        parent = (
            rows[draw(st.integers(0, row - 1))] if row >= posts else ("", "", "", "", name(row))
        )
        author = draw(st.sampled_from(["ana", "NA", "Zoë", "007", "7", "bo b"]))
        rows.append((name(row), parent[0], author, f"x{draw(st.text(alphabet))}x", parent[4]))
    columns = ["post_id", "parent_id", "author_id", "text", "root"]
    return pd.DataFrame(draw(st.permutations(rows)), columns=columns)


def as_tables(rows, two):
    if not two:
        return {"export": rows.drop(columns="root")}
    is_post = rows["parent_id"] == ""
    reposts = rows[~is_post][["root", "author_id", "text"]]
    return {
        "posts": rows[is_post][["post_id", "author_id", "text"]],
        "reposts": reposts.set_axis(["post_id", "user_id", "text"], axis=1),
    }


def assert_same(log, rows):
    posts, responses = rows[rows["parent_id"] == ""], rows[rows["parent_id"] != ""]
    expected = posts.sort_values("post_id")[["post_id", "author_id", "text"]]
    assert log.posts.to_numpy().tolist() == expected.to_numpy().tolist()
    for post, users in audiences(log).items():
        assert users == sorted(set(responses["author_id"][responses["root"] == post]))
    assert len(log.posts) + len(log.members) + sum(log.left_out.values()) == len(rows)


TEXT_FORMS = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
        "ending": st.sampled_from(["\n", "\r\n"]),
    }
)


@settings(max_examples=100)
@given(
    threads("aé ,;\t|\"'\n#"),
    st.booleans(),
    st.sampled_from(["csv", "txt", "tsv.gz", "parquet", "xlsx", "frame"]),
    TEXT_FORMS,
)
def test_any_log_in_any_form_comes_back(tmp_path_factory, rows, two, suffix, form):
    folder = tmp_path_factory.mktemp("log")
    files = [save(t, folder / f"{n}.{suffix}", **form) for n, t in as_tables(rows, two).items()]
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert_same(ecimp.read_log(*files, encoding=form["encoding"].removesuffix("-sig")), rows)


def open_quote(row):
    return [*row[:-1], '"' + row[-1]]


DAMAGES = {  # of one row and the next
    "an open quote": lambda row, after: [open_quote(row), after],
    "two stray quotes": lambda row, after: [open_quote(row), [*after[:-1], after[-1] + '"']],
    "a broken line": lambda row, after: [row, ["and so on"], after],
    "a stray separator": lambda row, after: [[*row, "and so on"], after],
    "a lost line break": lambda row, after: [row + after],
    "a cut row": lambda row, after: [[row[0] + "x"], after],
}


@settings(max_examples=150)
@given(threads("aé '#"), st.booleans(), st.sampled_from(list(DAMAGES)), TEXT_FORMS, st.data())
def test_any_damage_is_named_with_its_line(tmp_path_factory, rows, two, damage, form, data):
    folder, tables = tmp_path_factory.mktemp("log"), as_tables(rows, two)
    files = [save(frame, folder / f"{name}.csv", **form) for name, frame in tables.items()]
    victim = data.draw(st.sampled_from(list(tables)))
    cells = [list(tables[victim]), *tables[victim].to_numpy().tolist()]
    at = data.draw(st.integers(1, len(cells) - 2))
    cells[at : at + 2] = DAMAGES[damage](*cells[at : at + 2])
    text = "".join(form["separator"].join(row) + form["ending"] for row in cells)
    (folder / f"{victim}.csv").write_bytes(text.encode(form["encoding"]))
    line = at + 1 + (damage == "a broken line")
    with pytest.raises(ValueError, match=f"^{victim}.csv line {line} has a stray"):
        ecimp.read_log(*files, encoding=form["encoding"])
