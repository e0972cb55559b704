"""Travel Stack Exchange: questions, and the users who answered, discussed or saved them."""

import io
from pathlib import Path

import pandas as pd

from .folders import frame_rows, write_log
from .sources import Files, Source

FOLDER = "travel_stackexchange_com_2017"
TABLES = ("Posts", "Comments", "Votes")
DUMP = Source(
    repository="gagolews/teaching-data",
    commit="0a4424b1215b4f979952c3ba9450baaa79471cd2",
    pattern=rf"{FOLDER}/(?:{'|'.join(TABLES)})\.csv\.gz",
    digest="5baf56cd567d70c356230cf5e80f1df4459784a936393991c9a07f74d365e9d8",
    singly=tuple(f"{FOLDER}/{table}.csv.gz" for table in TABLES),
)
CREDIT = f"""\
travel: written by the users of travel.stackexchange.com, and published by Stack Exchange under
CC BY-SA 3.0. It comes from Marek Gagolewski's copy of October 2017, {DUMP.repository}."""

QUESTION = "1"  # a PostTypeId
ANSWER = "2"  # a PostTypeId
FAVOURITE = "5"  # a VoteTypeId
ROBOT = "-1"  # the UserId of the site's own account


def _table(files: Files, name: str) -> pd.DataFrame:
    packed = io.BytesIO(files[f"{FOLDER}/{name}.csv.gz"])
    return pd.read_csv(packed, compression="gzip", dtype=str, na_filter=False)


def parse(files: Files) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The posts and the reposts of the log."""
    posts = _table(files, "Posts")
    comments = _table(files, "Comments")
    votes = _table(files, "Votes")
    questions = posts[(posts["PostTypeId"] == QUESTION) & (posts["OwnerUserId"] != "")]
    answers = posts[posts["PostTypeId"] == ANSWER]
    favourites = votes[votes["VoteTypeId"] == FAVOURITE]

    # A comment on an answer counts for its question.
    question_of = answers.set_index("Id")["ParentId"]
    discussed = comments["PostId"].map(question_of).fillna(comments["PostId"])
    responses = [
        pd.DataFrame({"post_id": answers["ParentId"], "user_id": answers["OwnerUserId"]}),
        pd.DataFrame({"post_id": discussed, "user_id": comments["UserId"]}),
        pd.DataFrame({"post_id": favourites["PostId"], "user_id": favourites["UserId"]}),
    ]
    pairs = pd.concat(responses).drop_duplicates(ignore_index=True)
    asker = pairs["post_id"].map(questions.set_index("Id")["OwnerUserId"])
    is_person = ~pairs["user_id"].isin(["", ROBOT])
    is_kept = asker.notna() & is_person & (pairs["user_id"] != asker)
    names = {"Id": "post_id", "OwnerUserId": "author_id", "CreationDate": "time", "Title": "text"}
    return questions[list(names)].rename(columns=names), pairs[is_kept]


def prepare(folder: Path, source: Path | None) -> None:
    """Write the whole log, with the questions' titles as text."""
    posts, reposts = parse(DUMP.files(source))
    write_log(folder, frame_rows(posts), frame_rows(reposts))
