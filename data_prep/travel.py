"""Travel Stack Exchange: questions, and the users who answered, discussed or saved them."""

import io
from pathlib import Path

import pandas as pd

from .folders import frame_rows, write_log
from .sources import Files, Source

FOLDER = "travel_stackexchange_com_2017"
TABLES = ("Posts", "Comments", "Votes")
DUMP = Source(
    "gagolews/teaching-data",
    "0a4424b1215b4f979952c3ba9450baaa79471cd2",
    rf"{FOLDER}/(?:{'|'.join(TABLES)})\.csv\.gz",
    "5baf56cd567d70c356230cf5e80f1df4459784a936393991c9a07f74d365e9d8",
    tuple(f"{FOLDER}/{table}.csv.gz" for table in TABLES),
)
CREDIT = f"""\
travel: written by the users of travel.stackexchange.com, and published by Stack Exchange under
CC BY-SA 3.0. It comes from Marek Gagolewski's copy of October 2017, {DUMP.repository}."""

QUESTION, ANSWER, FAVOURITE, ROBOT = "1", "2", "5", "-1"


def parse(files: Files) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The posts and the reposts of the log."""
    packed = (io.BytesIO(files[f"{FOLDER}/{table}.csv.gz"]) for table in TABLES)
    posts, comments, votes = (
        pd.read_csv(file, compression="gzip", dtype=str, na_filter=False) for file in packed
    )
    questions = posts[(posts["PostTypeId"] == QUESTION) & (posts["OwnerUserId"] != "")]
    answers = posts[posts["PostTypeId"] == ANSWER]
    commented = comments["PostId"].map(answers.set_index("Id")["ParentId"])
    favourites = votes[votes["VoteTypeId"] == FAVOURITE]
    responses = [
        (answers["ParentId"], answers["OwnerUserId"]),
        (commented.fillna(comments["PostId"]), comments["UserId"]),
        (favourites["PostId"], favourites["UserId"]),
    ]
    pairs = pd.concat(pd.DataFrame({"post_id": p, "user_id": u}) for p, u in responses)
    pairs = pairs.drop_duplicates(ignore_index=True)
    asker = pairs["post_id"].map(questions.set_index("Id")["OwnerUserId"])
    counts = asker.notna() & (pairs["user_id"] != asker) & ~pairs["user_id"].isin(["", ROBOT])
    names = {"Id": "post_id", "OwnerUserId": "author_id", "CreationDate": "time", "Title": "text"}
    return questions[list(names)].rename(columns=names), pairs[counts]


def prepare(folder: Path, source: Path | None) -> None:
    """Write the whole log, with the questions' titles as text."""
    write_log(folder, *map(frame_rows, parse(DUMP.files(source))))
