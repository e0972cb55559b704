import pandas as pd
import pytest

import ecimp
from ecimp.logs.times import time_order
from ecimp.logs.topics import Topics, words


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


@pytest.mark.parametrize(
    "zone", ["UTC+8", "GMT+0800", "+08:00", "(UTC+08:00)", "GMT+0800 (China Standard Time)"]
)
def test_a_zone_east_of_greenwich_is_ahead(zone):
    times = pd.Series(
        ["2024-03-01 04:01 UTC", f"2024-03-01 12:00 {zone}", "2024-02-29 22:59 GMT-5"]
    )
    assert time_order(times).tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2024", "02/01/2024"], "'01/02/2024' may have the day or the month first"),
        (["2024-01-31", "last week"], "'last week' is not a date"),
        (["09:00", "8:15 pm"], "'09:00' has no date"),
    ],
)
def test_times_in_doubt_are_refused_with_a_way_out(times, message):
    posts = pd.DataFrame({"post_id": [1, 2], "author_id": "a", "time": times, "text": "soup"})
    reposts = pd.DataFrame({"post_id": [1, 2], "user_id": "u"})
    with pytest.raises(ValueError, match=f"{message}.*columns="):
        ecimp.load_world(posts, reposts=reposts)
    assert ecimp.load_world(posts, reposts=reposts, columns={"time": None}).influencers == 1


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
    assert topics.knows("Soup!") and not topics.knows("zzz and the")


def test_the_vocabulary_takes_the_commonest_words_and_breaks_ties_by_the_alphabet(monkeypatch):
    monkeypatch.setattr("ecimp.logs.topics.MOST_WORDS", 21)
    rare = [f"w{number:03}" for number in range(300)]
    assert list(Topics.fit([" ".join(rare[::-1]), "zebra zebra"], 2).rows) == [*rare[:20], "zebra"]
