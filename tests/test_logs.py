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
from ecimp.logs.times import time_order
from ecimp.logs.topics import Topics, words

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


def test_whole_floats_are_the_same_ids():
    posts = pd.DataFrame({"post_id": [1, 2], "author_id": "a", "topic_0": 1})
    log = ecimp.read_log(posts, pd.DataFrame({"post_id": [2.0, np.nan], "user_id": ["u", None]}))
    assert log.starts.tolist() == [0, 0, 1]


@settings(max_examples=15)
@given(st.lists(st.text("ab ,;\"\n\t|#'", min_size=1).map("x{}x".format), min_size=1, max_size=4))
def test_quoted_text_comes_back_whole(tmp_path_factory, texts):
    posts = pd.DataFrame({"post_id": range(len(texts)), "author_id": "a", "text": texts})
    folder = write(tmp_path_factory.mktemp("log"), posts.to_csv(), "post_id,user_id\n")
    assert ecimp.read_log(folder).posts["text"].tolist() == texts


@pytest.mark.parametrize(
    ("posts", "reposts", "message"),
    [
        (POSTS.replace("author_id", "by"), REPOSTS, "posts.csv has no column author_id; its.* by"),
        (POSTS, REPOSTS.replace("user_id", "who"), "reposts.csv has no column user_id"),
        (POSTS.replace("topic_", "t"), REPOSTS, "posts.csv needs a text column or topic_"),
        (
            POSTS.replace("0.25", "high"),
            REPOSTS,
            "posts.csv: topic_2 must be a number.*'high'.*007",
        ),
        (POSTS.replace("0.25", "NaN"), REPOSTS, "topic_2 must be a number"),
        (POSTS.replace("0.25", '"1,250"'), REPOSTS, "topic_2 mixes points and commas"),
        (POSTS + "7,bo,,0,0\n", REPOSTS, "posts.csv: post '7' has two values of author_id"),
        (POSTS + "9,,,0,0\n", REPOSTS, "post_id '9' has no author_id"),
        (POSTS + "9,bo,,0,0,0,0\n", REPOSTS, "posts.csv cannot be read as a table.*9,bo"),
        (POSTS + '9,"bo,,0,0\n8,bo,,0,0\n', REPOSTS, "posts.csv"),
        (POSTS, REPOSTS + "7,1.23E+17\n", r"reposts.csv: user_id holds '1.23E\+17'.*spreadsheet"),
        (POSTS.replace("bo", "bö").encode("cp1252"), REPOSTS, r"posts.csv is not UTF-8.*b\\xf6"),
        ("", REPOSTS, "posts.csv has no header.*empty"),
        (POSTS.split("\n")[0], REPOSTS, "posts.csv has no posts"),
        (POSTS, REPOSTS, "influencers is 10, but author_id .* has only 2 authors, such as 'NA'"),
    ],
)
def test_faults_are_named(posts, reposts, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        ecimp.load_world(write(tmp_path, posts, reposts))


def test_reposts_of_unknown_posts_are_reported(tmp_path):
    with pytest.warns(UserWarning, match="reposts.csv: left out 2 rows about unknown posts.*'07'"):
        log = ecimp.read_log(write(tmp_path, reposts=REPOSTS + "07,x\n8,y\n"))
    assert log.unknown_reposts == 2 and content(log) == CLEAN


def test_authors_who_may_be_one_are_reported(tmp_path):
    with pytest.warns(UserWarning, match="both 'bo' and 'Bo', which count as two"):
        ecimp.read_log(write(tmp_path, POSTS.replace("789,bo", "789,Bo")))


def test_the_size_limit_holds_after_decompression(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "LARGEST_FILE", 1000)
    (write(tmp_path) / "reposts.csv").unlink()
    (tmp_path / "reposts.csv.gz").write_bytes(gzip.compress((REPOSTS + "7,u\n" * 900).encode()))
    with pytest.raises(ValueError, match="reposts.csv.gz is over the limit"):
        ecimp.read_log(tmp_path)


def test_the_summary_by_hand(tmp_path):
    world = ecimp.load_world(
        write(tmp_path, reposts=REPOSTS + "1234567890123456789,01\n"), influencers=2
    )
    table = world.summary()[["posts", "users", "median", "repeat_share", "overlap"]]
    assert list(table.index) == ["NA", "bo"]
    np.testing.assert_allclose(table, [[2, 4, 2.5, 0.2, 0.25], [2, 2, 1, 0, 0.5]])


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%Y/%m/%d",
        "%d %b %Y",
        "%B %d, %Y",
        "%d/%m/%y",
        "%m/%d/%Y %I:%M %p",
    ],
)
def test_times_in_any_spelling(spelling):
    times = pd.Series(pd.to_datetime(["2024-02-01", "2024-01-13", "2024-01-02", "2023-05-03"]))
    assert time_order(times.dt.strftime(spelling)).tolist() == [3, 2, 1, 0]


def test_times_in_doubt_matter_only_when_they_are_used(tmp_path):
    days = iter(["01/02/2024", "02/01/2024", "03/01/2024", "01/03/2024"])
    folder = write(tmp_path, re.sub(r"2024\S+ \d+:00", lambda _: next(days), POSTS))
    assert ecimp.load_world(folder, influencers=2).influencers == 2
    with pytest.raises(ValueError, match="day or the month first"):
        ecimp.load_world(folder, influencers=2, eras=2)


def test_words_in_spaced_and_unspaced_scripts():
    assert words("Café, ＡI模型很大 http://a.b/c हिन्दी") == [
        "café",
        "ai",
        "模型",
        "型很",
        "很大",
        "हिन्दी",
    ]


def test_texts_on_one_subject_get_one_topic():
    topics = Topics.fit(["soup and bread", "bread recipe", "league goal", "goal of the match"], 2)
    food, sport, unknown = map(topics.encode, ["Soup recipe!", "a league match", "zzz"])
    assert food.max() > 0.99 and sport[food.argmin()] > 0.99 and unknown.tolist() == [0.5, 0.5]
