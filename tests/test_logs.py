import gzip
import re

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ecimp
from ecimp.logs import tables
from ecimp.logs.ids import tidy_ids

POSTS = """\
post_id,author_id,time,topic_2,topic_10
007,NA,2024-01-02 10:00,0.25,0.75
7,NA,2024-01-13 11:00,0.5,0.5
1234567890123456789,bo,2024-02-01 11:00,0.1,0.9
1234567890123456788,bo,2024-02-03 11:00,1.0,0.0
"""
REPOSTS = "post_id,user_id\n007,null\n007,NA\n7,null\n1234567890123456789,#1\n7,01\n7,1\n"


def write(folder, posts=POSTS, reposts=REPOSTS):
    for name, text in (("posts.csv", posts), ("reposts.csv", reposts)):
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def content(log):
    audiences = np.split(log.user_ids[log.members], log.starts[1:-1])
    rows = zip(log.posts.to_numpy().tolist(), audiences, strict=True)
    return [[*post, users.tolist()] for post, users in rows]


CLEAN = [
    ["007", "NA", "2024-01-02 10:00", 0.25, 0.75, ["NA", "null"]],
    ["1234567890123456788", "bo", "2024-02-03 11:00", 1.0, 0.0, []],
    ["1234567890123456789", "bo", "2024-02-01 11:00", 0.1, 0.9, ["#1"]],
    ["7", "NA", "2024-01-13 11:00", 0.5, 0.5, ["01", "1", "null"]],
]


def lines(change):
    return lambda text: "\n".join(change(text.splitlines())) + "\n"


SPELLINGS = {
    "clean": lambda t: t,
    "semicolons and decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "tabs": lambda t: t.replace(",", "\t"),
    "byte-order mark": lambda t: "\ufeff" + t,
    "CRLF": lambda t: t.replace("\n", "\r\n"),
    "mixed line ends": lambda t: t.replace("\n", "\r\n", 2),
    "header as words": lines(
        lambda r: [r[0].title().replace("_", " ").replace(",", " , "), *r[1:]]
    ),
    "spaces": lambda t: t.replace(",", ", "),
    "extra columns": lines(lambda r: [f"note,{row},note" for row in r]),
    "columns reversed": lines(lambda r: [",".join(row.split(",")[::-1]) for row in r]),
    "empty rows": lines(lambda r: ["", r[0], "", r[1], "  ", ",", *r[2:], ""]),
    "a title": lambda t: 'An "export\n\n' + t,
    "a padded title": lambda t: "By post_id,,,,\n,,,,\n" + t,
    "rows reversed": lines(lambda r: [r[0], *r[:0:-1]]),
    "duplicates": lines(lambda r: r + r[1:]),
    "quoted and padded": lambda t: re.sub(r"[^,\n]+", r' "\g<0>"  ', t),
    "all quoted": lambda t: re.sub(r"[^,\n]+", r'"\g<0>"', t),
}


@pytest.mark.parametrize("respell", SPELLINGS.values(), ids=SPELLINGS)
def test_ordinary_files_read_as_the_clean_one(respell, tmp_path):
    log = ecimp.read_log(write(tmp_path, respell(POSTS), respell(REPOSTS)))
    assert content(log) == CLEAN
    assert log.fingerprint == ecimp.read_log(write(tmp_path)).fingerprint


def test_gzip_parquet_dataframes_and_an_odd_folder(tmp_path):
    write(tmp_path)
    read = {"dtype": {"post_id": str, "user_id": str}, "na_filter": False}
    posts, reposts = (pd.read_csv(tmp_path / f"{n}.csv", **read) for n in ("posts", "reposts"))
    folder = tmp_path / "it's [a] log"
    folder.mkdir()
    (folder / "Reposts.CSV.gz").write_bytes(gzip.compress(REPOSTS.encode()))
    duckdb.from_df(posts).write_parquet(str(tmp_path / "posts.parquet"))
    (tmp_path / "posts.parquet").rename(folder / "posts.parquet")
    assert content(ecimp.read_log(folder)) == content(ecimp.read_log(posts, reposts)) == CLEAN


def test_a_parquet_file_of_several_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "CHUNK", 1)
    ids = [2**60 + number for number in range(5000)]
    reposts = pd.DataFrame({"post_id": "1", "user_id": pd.array([*ids, None], "Int64")})
    duckdb.from_df(reposts).write_parquet(str(write(tmp_path, TEXTS) / "fans.parquet"))
    with pytest.warns(UserWarning, match="1 row with no user.*fans.parquet row 5000"):
        log = ecimp.read_log(tmp_path / "posts.csv", tmp_path / "fans.parquet")
    assert log.user_ids.tolist() == list(map(str, ids))


def test_whole_floats_are_the_same_ids():
    posts = pd.DataFrame({"post_id": [1, 2], "author_id": "a", "topic_0": 1})
    log = ecimp.read_log(posts, pd.DataFrame({"post_id": [2.0, np.nan], "user_id": ["u", None]}))
    assert log.starts.tolist() == [0, 0, 1]


@settings(max_examples=15)
@given(st.lists(st.text("ab ,;\"\n\t|#'", min_size=1).map("x{}x".format), min_size=1, max_size=4))
def test_quoted_text_comes_back_whole(tmp_path_factory, texts):
    posts = pd.DataFrame({"post_id": range(len(texts)), "author_id": "a", "text": texts})
    folder = write(tmp_path_factory.mktemp("log"), posts.to_csv(), "post_id,user_id\n0,u\n")
    assert ecimp.read_log(folder).posts["text"].tolist() == texts


TEXTS = "post_id,author_id,text\n1,ana,soup\n2,bo,match\n3,ana,bread\n"
PAIRS = "post_id,user_id\n1,u\n2,v\n"
PRICES = "post_id,author_id,topic_price\n1,ana,950\n2,bo,{}\n"
ZEROED = "post_id,user_id\n1,1234567890123450000\n2,1765432109876540000\n"
FAULTS = [
    (POSTS.replace("author_id", "by"), REPOSTS, "posts.csv has no column author_id; its.* by"),
    (POSTS, REPOSTS.replace("user_id", "who"), "reposts.csv has no column user_id"),
    (POSTS.replace("topic_", "t"), REPOSTS, "posts.csv has no column text"),
    (POSTS.replace("topic_2", "Topic 10"), REPOSTS, "more than one column topic_10"),
    (POSTS.replace("0.25", "high"), REPOSTS, "posts.csv line 2: topic_2 'high' must be a number"),
    (POSTS.replace("0.25", "NaN"), REPOSTS, "line 2: topic_2 .* must be a number"),
    (POSTS.replace("0.25", '"1,250"'), REPOSTS, "line 2: topic_2 '1,250' is in doubt"),
    (PRICES.format('"1,200"'), PAIRS, "line 3: topic_price '1,200' is in doubt.*thousands"),
    (POSTS + "7,bo,,0,0\n", REPOSTS, "posts.csv line 6: post_id '7' has two values of author_id"),
    (POSTS + ",cy,,0,0\n", REPOSTS, "line 6: author_id 'cy' has a post with no post_id"),
    (POSTS + "9,bo,,0,0,0,0\n", REPOSTS, "posts.csv line 6 .* has 5 cells, but .* has 7"),
    (TEXTS, 'post_id,user_id,note\n1,u,\n2,v,"so good\n3,w,\n', "reposts.csv line 3 .*quote"),
    (TEXTS.replace("soup", '"soup').replace("bread", '12"'), PAIRS, "line 2 .*quote.*'2,bo,match'"),
    (TEXTS.replace("soup", "soup\nsalt, and oil"), PAIRS, "posts.csv line 3 .*line break"),
    (TEXTS.replace("soup", "soup\nwith salt, oil, lime"), PAIRS, "line 3: .* a broken line"),
    (TEXTS + "4,bo," + "x" * 2_000_001, PAIRS, "line 5 .*larger than field limit"),
    (TEXTS, "post_id,user_id\nt3_1,u\nt3_2,v\n", "line 2: post_id 't3_1' matches no post.* '1'"),
    (TEXTS, PAIRS + "3,1.23E+17\n", r"reposts.csv: user_id holds '1.23E\+17'.*spreadsheet"),
    (TEXTS, ZEROED, "user_id holds '1234567890123450000', cut to 15 digits by a spreadsheet"),
    (TEXTS, "post_id,likes\n1,40\n", "no column user_id.*new users cannot be told from old"),
    (TEXTS, "post_id,user_id\n1,\n2,\n", "nobody in every row.*cannot be told from old"),
    ('post_id,author_id,text\nk3x9,a,"x\nb7qq,b,y"\n', PAIRS, "line 2 .*quote.*'b7qq,b,y'"),
    (TEXTS.encode("utf-16-le"), PAIRS, "posts.csv line 1 is not utf-8"),
    ("", REPOSTS, "posts.csv has no column .* empty"),
    (POSTS.split("\n")[0], REPOSTS, "posts.csv has no posts"),
]


@pytest.mark.parametrize(("posts", "reposts", "message"), FAULTS, ids=[f[2] for f in FAULTS])
def test_faults_are_named(posts, reposts, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        ecimp.read_log(write(tmp_path, posts, reposts))


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 4), ("utf-16", 1), ("utf-16-le", 4)])
def test_another_encoding_is_refused_until_it_is_named(encoding, line, tmp_path):
    write(tmp_path, TEXTS.replace("bread", "crêpe").encode(encoding), PAIRS.encode(encoding))
    with pytest.raises(ValueError, match=f"posts.csv line {line} is not utf-8 text.*encoding="):
        ecimp.read_log(tmp_path)
    assert ecimp.read_log(tmp_path, encoding=encoding).posts["text"][2] == "crêpe"


@pytest.mark.parametrize("name", ["log.csv.gz", "log.xlsx", "log.parquet"])
def test_a_damaged_file_is_named(name, tmp_path):
    (tmp_path / name).write_bytes(gzip.compress(TEXTS.encode())[:-9])
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        ecimp.read_log(tmp_path / name)


def test_every_row_is_used_or_counted(tmp_path):
    posts = TEXTS + "1,ana,soup\n4,[deleted],gone\n5,,gone\npost_id,author_id,text\n,,a note\n"
    reposts = "9,early\n" + PAIRS + "1,u\n1,[deleted]\n2,[Deleted]\n3,\n4,w\n07,x\n8,y\n"
    with pytest.warns(UserWarning) as caught:
        log = ecimp.read_log(write(tmp_path, posts, reposts))
    assert [(post[0], post[-1]) for post in content(log)] == [("1", ["u"]), ("2", ["v"]), ("3", [])]
    assert log.left_out == {
        "with no ids": 1,
        "that repeat the header": 1,
        "with no author, or a deleted one": 2,
        "about unknown posts": 2,
        "about posts with no author": 1,
        "with no user, or a deleted one": 3,
        "repeated": 2,
    }
    said = [str(warning.message) for warning in caught]
    assert "Left out 2 rows about unknown posts, such as reposts.csv line 10: post_id '07'" in said
    assert "Left out the rows above the header of reposts.csv, 1 in all" in said


def test_a_log_with_no_responses_says_so(tmp_path):
    with pytest.warns(UserWarning, match="has no responses"):
        ecimp.read_log(write(tmp_path, TEXTS, "post_id,user_id\n"))


def test_ids_that_pandas_wrote_as_floats(tmp_path):
    reposts = pd.DataFrame({"post_id": [1, None, 2], "user_id": [11, None, 12]})
    log = ecimp.read_log(write(tmp_path, TEXTS, reposts.to_csv(index=False)))
    assert [post[-1] for post in content(log)] == [["11"], ["12"], []]


def test_a_topics_name_or_id_is_no_context(tmp_path):
    posts = "Post ID,Author ID,Created At,Topic ID,Topic Name,Text\n1,ana,2024-05-06,3,Food,soup\n"
    log = ecimp.read_log(write(tmp_path, posts, "post_id,user_id\n1,u\n"))
    assert content(log) == [["1", "ana", "2024-05-06", "soup", ["u"]]]


def test_two_tables_share_one_mapping(tmp_path):
    write(tmp_path, POSTS.replace("post_id", "id"), REPOSTS.replace("user_id", "fan"))
    assert content(ecimp.read_log(tmp_path, columns={"post_id": "id", "user_id": "fan"})) == CLEAN
    chosen = {"post_id": "id", "user_id": "fan", "text": "time", "time": None}
    assert list(ecimp.read_log(tmp_path, columns=chosen).posts) == ["post_id", "author_id", "text"]


FRAMES = {
    "unused odd columns": lambda f: f.assign(
        month=pd.Period("2024-01"), band=pd.cut(f["post_id"], 2), tags=[["a"]] * len(f)
    ),
    "float32 ids": lambda f: f.astype({"post_id": "float32"}),
    "nullable ids": lambda f: f.astype({"post_id": "Int64"}),
    "categories": lambda f: f.astype("category"),
    "the id as index": lambda f: f.set_index("post_id"),
    "the id as index and column": lambda f: f.set_index("post_id", drop=False),
    "a repeated index": lambda f: f.set_axis([0] * len(f)),
}


@pytest.mark.parametrize("change", FRAMES.values(), ids=FRAMES)
def test_dataframes_read_as_the_clean_table(change, tmp_path):
    clean = content(ecimp.read_log(write(tmp_path, TEXTS, PAIRS)))
    frames = [change(pd.read_csv(tmp_path / name)) for name in ("posts.csv", "reposts.csv")]
    copies = [frame.copy() for frame in frames]
    assert content(ecimp.read_log(*frames)) == clean
    for frame, copy in zip(frames, copies, strict=True):
        pd.testing.assert_frame_equal(frame, copy)


def test_one_text_id_among_many_numbers_stays_apart():
    posts = pd.DataFrame({"post_id": [1], "author_id": "a", "text": "soup"})
    reposts = pd.DataFrame({"post_id": 1, "user_id": [7] * 99_999 + ["007", 7]})
    assert ecimp.read_log(posts, reposts).user_ids.tolist() == ["007", "7"]


def test_the_rule_for_ids():
    given = ["\xa0u1 ", "e\u0301", 7, np.int8(7), 7.0, "7.0", "007", "NA", 2.0**53 - 1, "[removed]"]
    assert tidy_ids(given) == ["u1", "é", "7", "7", "7", "7", "007", "NA", str(2**53 - 1), ""]
    assert tidy_ids(pd.Series([2**60 + 1, None], dtype="Int64")) == [str(2**60 + 1), ""]
    for rounded in ([2.0**53], pd.Series([2**24 + 1], dtype="float32"), ["1,7E+18"]):
        with pytest.raises(ValueError, match="fans holds .* rounded"):
            tidy_ids(rounded, "fans")
    for wrong in (True, 0.5, ["a"]):
        with pytest.raises(TypeError, match="text or whole numbers"):
            tidy_ids([wrong])


def test_long_ids_may_end_in_zeros_by_chance():
    ids = [str(10**18 + number) for number in range(20_001)]
    assert tidy_ids(ids) == ids and tidy_ids(ids[:1]) == ids[:1]


def test_authors_who_may_be_one_are_reported(tmp_path):
    with pytest.warns(UserWarning, match="both 'Bo' and 'bo', which count as two"):
        ecimp.read_log(write(tmp_path, POSTS.replace("789,bo", "789,Bo")))


def test_the_size_limit_holds_after_decompression(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "LARGEST_FILE", 1000)
    (write(tmp_path) / "reposts.csv").unlink()
    (tmp_path / "reposts.csv.gz").write_bytes(gzip.compress((REPOSTS + "7,u\n" * 900).encode()))
    with pytest.raises(ValueError, match="reposts.csv.gz is over the limit"):
        ecimp.read_log(tmp_path)


def test_the_example_is_read_as_the_first_release_read_it():
    assert ecimp.read_log("example").fingerprint == "7d7d1a2b8837e5c0"


def test_the_summary_by_hand(tmp_path):
    world = ecimp.load_world(
        write(tmp_path, reposts=REPOSTS + "1234567890123456789,01\n"), influencers=2
    )
    table = world.summary()[["posts", "users", "median", "repeat_share", "overlap"]]
    assert list(table.index) == ["NA", "bo"]
    np.testing.assert_allclose(table, [[2, 4, 2.5, 0.2, 0.25], [2, 2, 1, 0, 0.5]])
