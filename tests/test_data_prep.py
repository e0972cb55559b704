import dataclasses
import gzip
import http.server
import io
import tarfile
import threading
import zipfile

import numpy as np
import pandas as pd
import pytest

import ecimp
from data_prep import DataError, extract, folders, sources, travel, twitter, weibo
from data_prep.__main__ import main
from ecimp.logs import log_folder

TRAVEL = [318, 441, 238, 204, 212, 174, 280, 71, 80, 144]
HEADER = b"origin_id,origin_uid,id,uid,created_at\n"
CASCADES = {
    "topic_cascades/1.csv": HEADER + b",a,p,a,\np,a,r,u,\np,a,s,a,\n,b,q,b,2020-10-03 18:47:06.6\n",
    "topic_cascades/2.csv": HEADER + b",a,p,a,2020-10-01 09:00:00.0\np,a,t,v,\np,a,r,u,\n",
}


@pytest.fixture(autouse=True)
def data(request, tmp_path, monkeypatch):
    if "prepared" not in request.fixturenames:
        monkeypatch.setenv("ECIMP_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


def archive(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return content.getvalue()


@pytest.fixture
def server(monkeypatch):
    """A server on loopback that stands in for GitHub, with the Weibo source pointed at it."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.paths.append(self.path)
            self.send_response(served.status)
            self.send_header("Content-Length", len(served.body) + served.missing)
            self.end_headers()
            self.wfile.write(served.body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.body, served.status, served.missing, served.paths = b"", 200, 0, []
        host = f"http://127.0.0.1:{served.server_port}"
        changes = {"archive_host": host, "file_host": host, "digest": sources.digest(CASCADES)}
        monkeypatch.setattr(weibo, "CASCADES", dataclasses.replace(weibo.CASCADES, **changes))
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()


def test_a_download_is_credited_checked_and_prepared(server, data, capsys):
    outside = data.parent / "escaped.txt"
    members = {f"HERI-GCN-abc/data/{name}": content for name, content in CASCADES.items()}
    server.body = archive(members | {str(outside): b"x", "../escaped.txt": b"x"})
    main(["weibo"])
    assert server.paths == [f"/Les1ie/HERI-GCN/archive/{weibo.CASCADES.commit}.tar.gz"]
    said = capsys.readouterr().out
    assert "Wu, Zhou, Liu, Li and Gu" in said and "states no licence" in said
    log = ecimp.read_log("weibo")
    assert log.posts.to_numpy().tolist() == [
        ["p", "a", "2020-10-01 09:00:00", "tag1 tag2"],
        ["q", "b", "2020-10-03 18:47:06", "tag1"],
    ]
    assert log.user_ids.tolist() == ["u", "v"] and not outside.exists()


def test_files_of_a_large_repository_come_one_by_one(server):
    server.body, name = b"text", "topic_cascades/1.csv"
    changes = {"singly": (f"data/{name}",), "digest": sources.digest({name: b"text"})}
    assert dataclasses.replace(weibo.CASCADES, **changes).files(None) == {name: b"text"}
    assert server.paths == [f"/Les1ie/HERI-GCN/{weibo.CASCADES.commit}/data/{name}"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"body": archive(CASCADES)[:90], "missing": 99}, "could not download"),
        ({"body": archive(CASCADES)[:90]}, "cut off or damaged"),
        ({"body": archive(CASCADES | {"topic_cascades/2.csv": HEADER})}, "one is changed"),
        ({"status": 404}, "could not download.*404"),
    ],
)
def test_a_bad_download_leaves_nothing(server, data, fault, message):
    vars(server).update(fault)
    with pytest.raises(SystemExit, match=message):
        main(["weibo"])
    assert not list(data.rglob("*"))


def test_trees_are_united_and_strays_are_dropped():
    def tree(root, *users):
        edges = [f"['a', '{root}', '0.0']->['{user}', '9', '1.0']" for user in users]
        return "\n".join([f"['ROOT', 'ROOT', '0.0']->['a', '{root}', '0.0']", *edges]).encode()

    trees = {"15/1.txt": tree(1, "u", "a"), "16/1.txt": tree(1, "v"), "15/2.txt": tree(3, "w")}
    assert twitter.parse_trees(trees) == ({"1": "a"}, {"1": {"u", "v"}})
    assert twitter.posted_at(str(1000 << 22)) == "2010-11-04 01:42:55"


def test_a_question_reaches_whoever_answers_discusses_or_saves_it():
    tables = {
        "Posts": "Id,PostTypeId,ParentId,OwnerUserId,CreationDate,Title\n"
        "1,1,,asker,2017-01-01,Visa\n2,2,1,answerer,,\n3,1,,,,No owner\n4,2,3,lost,,\n5,2,1,,,\n",
        "Comments": "PostId,UserId\n1,asker\n1,on-question\n2,on-answer\n2,answerer\n2,-1\n",
        "Votes": "PostId,VoteTypeId,UserId\n1,5,saver\n1,8,bounty\n",
    }
    files = {f"{travel.FOLDER}/{n}.csv.gz": gzip.compress(t.encode()) for n, t in tables.items()}
    posts, reposts = travel.parse(files)
    assert posts.to_numpy().tolist() == [["1", "asker", "2017-01-01", "Visa"]]
    assert reposts.to_numpy().tolist() == [
        ["1", user] for user in ("answerer", "on-question", "on-answer", "saver")
    ]


def small_extract(last_title):
    titles = ["visa rules", "train times", "cheap visa", "night train", last_title]
    posts = pd.DataFrame({"post_id": list("vwxyz"), "author_id": "ana", "text": titles})
    reposts = pd.DataFrame({"post_id": list("zvz"), "user_id": ["bo", "cy", "cy"]})
    return extract.extract(posts.assign(time=posts.index)[::-1], reposts)


def test_the_topics_of_the_extract_never_see_a_later_title():
    (posts, reposts), (changed, _) = small_extract("visa"), small_extract("visa ferry ferry")
    pd.testing.assert_frame_equal(posts, changed)
    assert reposts.to_numpy().tolist() == [["q1", "u1"], ["q5", "u2"], ["q5", "u1"]]


def test_a_changed_extract_fails_its_check(tmp_path):
    posts, reposts = small_extract("visa")
    folders.write_log(tmp_path, *map(folders.frame_rows, (posts, reposts)))
    extract.check(tmp_path, posts, reposts)
    with pytest.raises(DataError, match="posts.csv does not match"):
        extract.check(tmp_path, posts.assign(topic_3=posts["topic_3"] + 0.01), reposts)
    with pytest.raises(DataError, match="reposts.csv does not match"):
        extract.check(tmp_path, posts, reposts.assign(user_id="u1"))


def test_the_shipped_extract_is_small_numeric_and_credited():
    folder, posts = log_folder("travel"), ecimp.read_log("travel").posts
    assert sum(path.stat().st_size for path in folder.iterdir()) < 1_000_000
    assert "CC BY-SA 3.0" in (folder / "LICENSE.txt").read_text(encoding="utf-8")
    assert (len(posts), posts["author_id"].nunique(), "text" in posts) == (3997, 40, False)


def write_dump(folder, total):
    (folder / "topic-100").mkdir()
    order = np.random.default_rng(0).permutation(100)
    rows = [
        f"{m}\t{m}\t" + "\t".join(f"{t}\t{t * m / 1e4}" for t in order) + "\t" for m in (1, 2, 5)
    ]
    (folder / "topic-100/doc").write_bytes("\r\n".join(["#文档", *rows]).encode("gb18030"))
    (folder / "total.txt").write_bytes(total.encode("gb18030"))


def test_the_aminer_dump(tmp_path, capsys):
    when = "2012-08-01-10:00:00"
    write_dump(
        tmp_path, f"1 {when} a 9\nu {when} v {when} \n2 {when} b 0\n\n3 {when} b 1\nw {when}\n"
    )
    main(["aminer", "--source", str(tmp_path)])
    assert "Left out 1 of 3 posts" in capsys.readouterr().out
    world = ecimp.load_world("aminer", influencers=2)
    np.testing.assert_allclose(world.posts.contexts, np.outer([1, 2], np.arange(100)) / 1e4)
    assert world.summary()["reposts"].to_dict() == {"a": 2, "b": 0}


def test_a_broken_aminer_dump_leaves_nothing(tmp_path, data):
    write_dump(tmp_path, "1 2012-08-01-10:00:00 a 9\nu 2012-08-01-10:00:00 v\n")
    with pytest.raises(SystemExit, match="total.txt line 2 must be pairs"):
        main(["aminer", "--source", str(tmp_path)])
    assert not list(data.rglob("*"))


VECTORS = "".join(
    [f"w{c}{twin} {100 * c} {i}\n" for c in range(24) for i, twin in enumerate("ab")]
    + ['" 0 0.5\n', "null 0 0.5\n", "<url> 500 0.5\n", "url 900 0.5\n"]
)


def zipped(text):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("glove.1d.txt", "w3a 1\nw3b 2\n")
        archive.writestr("glove.2d.txt", text)
    return content.getvalue()


GLOVE_FILES = {
    "stanford.txt": VECTORS.encode(),
    "gensim.gz": gzip.compress(f"52 2\n{VECTORS}".encode(), mtime=0),
    "trailing-spaces.txt": VECTORS.replace("\n", " \n").encode(),
    "published.zip": zipped(VECTORS),
}


@pytest.mark.parametrize("name", GLOVE_FILES)
def test_glove_clusters(tmp_path, name):
    (tmp_path / name).write_bytes(GLOVE_FILES[name])
    texts = ["W3a w3b unknown w7a null", "w3b", "URL", "w5a"]
    header, cells = twitter.glove.encode(texts, tmp_path / name)
    mixed, pure, link, beside_link = np.array(cells, float)
    assert len(header) == 24 and sorted(mixed)[-4:] == [0, 0.25, 0.25, 0.5]
    assert pure[mixed.argmax()] == 1 and link[beside_link.argmax()] == 1


@pytest.mark.parametrize("name", ["gensim.gz", "published.zip"])
def test_cut_off_vectors(tmp_path, name):
    (tmp_path / name).write_bytes(GLOVE_FILES[name][:-30])
    with pytest.raises(DataError, match=f"{name} is cut off"):
        twitter.glove.encode(["w3b"], tmp_path / name)


@pytest.mark.parametrize(
    ("name", "posts", "by_author", "pairs", "users"),
    [
        ("twitter", 2125, [71, 65, 58, 53, 42, 43, 36, 38, 23, 31], 284_220, 219_580),
        ("weibo", 9461, [109, 110, 30, 47, 44, 31, 36, 65, 17, 62], 30_918, 21_971),
        ("travel", 3997, TRAVEL, 13_185, 3051),
        ("travel-full", 24_937, TRAVEL, 13_185, 3051),
    ],
)
def test_the_real_logs_have_the_known_counts(prepared, name, posts, by_author, pairs, users):
    log = ecimp.read_log(prepared(name))
    authors = log.posts["author_id"].to_numpy().repeat(np.diff(log.starts))
    top = pd.Series(authors).value_counts().index[:10]
    members = log.members[pd.Series(authors).isin(top)]
    assert (len(log.posts), log.posts["author_id"].value_counts()[top].tolist()) == (
        posts,
        by_author,
    )
    assert (len(members), len(set(members))) == (pairs, users)
