"""What a page shows, and the command that makes one from a log."""

import io
import json
import subprocess
import sys

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from markdown_it import MarkdownIt
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from ecimp.book import links
from ecimp.book.__main__ import set_knobs
from ecimp.book.page import literal, span
from ecimp.logs import log_folder

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def rendered(text):
    return BeautifulSoup(MARKDOWN.render(text), "html.parser")


@pytest.fixture
def cell(tmp_path, monkeypatch):
    """Runs code as a notebook's cell, and gives its outputs."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = InteractiveShell.instance()
    shell.run_cell("import pandas as pd; from ecimp.book import Page; page = Page()")

    def run(code):
        with capture_output() as shown:
            result = shell.run_cell(code)
        result.raise_error()
        assert not shown.stdout
        return shown.outputs

    yield run
    InteractiveShell.clear_instance()


def test_a_false_claim_stops_the_build_but_not_a_reader(cell, monkeypatch):
    assert not cell("page.claim(True, 'it wins')")
    with pytest.raises(AssertionError, match="the text says that it wins"):
        cell("page.claim(False, 'it wins')")
    monkeypatch.delenv("ECIMP_AS_PUBLISHED")
    [remark] = cell("page.claim(False, 'it wins')")
    assert "no longer true that it wins" in remark.data["text/markdown"]


@given(st.text("ab \n\\`*_[]()<>|&;~{}#$!", min_size=1))
def test_any_text_stays_text(text):
    shown = rendered(f"| x |\n| - |\n| ({literal(text)}) |")
    assert shown.td.text == f"({' '.join(text.split())})"
    assert "$" not in literal(text)


def test_a_table_is_rounded_and_its_numbers_are_not(cell):
    frame = (
        "pd.DataFrame({'gain': [-0.001, None, 0.256]}, pd.Index(['a', '=b', '*c*'], name='who'))"
    )
    anchor, table = cell(f"page.table({frame}, '{{:+.0%}}', caption='Gains.', name='gains')")
    shown = rendered(table.data["text/markdown"])
    assert [td.text for td in shown.find_all("td")] == ["a", "0%", "=b", "–", "*c*", "+26%"]
    numbers = pd.read_csv(io.StringIO(table.metadata["ecimp"]["csv"]), index_col="who")
    assert numbers["gain"].dropna().to_dict() == {"a": -0.001, "*c*": 0.256}
    assert "'=b" in numbers.index and 'id="gains"' in anchor.data["text/markdown"]


def test_the_page_can_be_imported_without_ipython():
    script = "import sys; sys.modules['IPython'] = None; import ecimp.book.page"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_span():
    assert span([0.04, float("nan"), -0.001], "{:+.0%}") == "0% to +4%"
    assert span([0.011, 0.012]) == "+1%"


def test_a_solution_is_one_folded_output_with_its_words_first(cell):
    code = (
        "with page.solution(\n'Add.'\n):\n  x = 1 + 1\n  print(x * 21)\n  page.say(f'It is {x}.')"
    )
    [solution] = cell(code)
    folded = rendered(solution.data["text/markdown"])
    assert len(folded("details")) == 1 and not folded.details.attrs
    parts = [part.text.strip() for part in folded.details.find_all(recursive=False)]
    assert parts == ["Solution", "Add.", "x = 1 + 1\nprint(x * 21)", "42", "It is 2."]


def test_links_suit_the_folder(tmp_path):
    cells = [new_markdown_cell("# A"), new_code_cell('page.table(t, name="gains")', id="here")]
    nbformat.write(new_notebook(cells=cells), tmp_path / "a.ipynb")
    text = "[1](a.md#gains) [2](gone.ipynb#x) [3](https://example.org/a.md) [4](a.ipynb)"
    expected = "[1](a.ipynb#cell-id=here) 2 [3](https://example.org/a.md) [4](a.ipynb)"
    assert links.for_folder(text, tmp_path) == expected


def test_knobs_are_set_in_their_own_cell():
    source = 'name = "a # b"  # text\nL = 1  # plays'
    notebook = new_notebook(cells=[new_code_cell(source, metadata={"tags": ["parameters"]})])
    set_knobs(notebook, {"name": 'é"\n', "L": 2})
    assert [c.source for c in notebook.cells] == ["""name = 'é"\\n'  # text\nL = 2  # plays"""]


def make_page(folder, *arguments):
    command = [sys.executable, "-m", "ecimp.book", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_an_unknown_knob_is_refused_before_anything_runs(tmp_path):
    done = make_page(tmp_path, "example", "run=2")
    assert done.returncode and not list(tmp_path.iterdir())
    assert done.stderr.startswith("there is no knob 'run'; the knobs are dataset, L, runs")


@pytest.mark.slow
def test_one_command_makes_a_finished_page_of_a_log(tmp_path, monkeypatch):
    monkeypatch.delenv("ECIMP_AS_PUBLISHED")
    (tmp_path / "007").mkdir()
    posts = pd.read_csv(log_folder("example") / "posts.csv")
    posts["author_id"] = "*" + posts["author_id"].astype(str) + "*"
    posts.to_csv(tmp_path / "007" / "posts.csv", index=False)
    (tmp_path / "007/reposts.csv").write_bytes((log_folder("example") / "reposts.csv").read_bytes())
    (tmp_path / "007-page.ipynb").write_text("mine")

    done = make_page(tmp_path, "007", "runs=2", "campaigns=2", "rounds=3", "influencers=3")
    assert (done.stdout, done.stderr) == ("The page is 007-page-2.ipynb\n", "")
    assert (tmp_path / "007-page.ipynb").read_text() == "mine"
    cells = json.loads((tmp_path / "007-page-2.ipynb").read_bytes())["cells"]
    assert sum("runs = 2" in "".join(c["source"]) for c in cells) == 1
    assert "injected-parameters" not in json.dumps(cells)
    assert "UserWarning" not in json.dumps(cells) and "Every candidate in" in json.dumps(cells)
    outputs = [
        o.get("data", {}).get("text/markdown", "") for c in cells for o in c.get("outputs", [])
    ]
    prose = [c["source"] for c in cells if c["cell_type"] == "markdown"]
    page = rendered("\n\n".join(map("".join, prose + outputs)))
    assert "007" in page.h1.text
    assert any(author in page.text for author in posts["author_id"])
    assert all(a.get("href").startswith(("#", "https:")) for a in page.find_all("a"))
