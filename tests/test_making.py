"""The build's parts, and the folder that JupyterLab shows."""

import lab
import nbformat
import pytest
from making import dress, links, pages, plain
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output


def test_a_theorem_becomes_a_box_and_other_quotes_stay():
    text = "> **Theorem 1 (ours).** If $a$,\n>\n> then [b](b.ipynb#c).\n\n> **She** said so."
    box = ":::{admonition} Theorem 1 (ours)\n:class: theorem\n\nIf $a$,\n\nthen [b](b.html#c).\n:::"
    assert dress.markdown(text) == f"{box}\n\n\n> **She** said so."


def test_outputs_keep_their_order_under_the_title(tmp_path):
    printed = new_output("stream", text="3")
    table = plain.remark("| a |")
    table.metadata.ecimp = {"kind": "table", "name": "gains", "csv": "a\n1\n"}
    shown = new_code_cell("show()", outputs=[table, printed])
    hidden = new_code_cell("hide()", outputs=[plain.remark("# Title")])
    hidden.metadata.tags = ["remove-input"]
    cells = dress.Dresser("deep/page", tmp_path).notebook(new_notebook(cells=[shown, hidden])).cells
    assert [cell.source for cell in cells[:2]] == ["# Title", "show()"]
    assert 'href="../_static/numbers/page-gains.csv"' in cells[2].source
    assert (tmp_path / "numbers" / "page-gains.csv").read_text() == "a\n1\n"
    assert [cell.outputs for cell in cells[3:]] == [[printed]]


def test_links_are_respelt_or_reported(tmp_path):
    (tmp_path / "b.html").write_text('<section id="theorem-4-1">')
    targets = ("b.html#theorem-41", "b.html#nowhere", "c.html", "https://example.org/#x")
    (page := tmp_path / "a.html").write_text("".join(f'<a href="{to}">' for to in targets))
    dead = ["a.html: dead link to b.html#nowhere", "a.html: dead link to c.html"]
    assert links.mend(page, whole=True) == dead
    assert '"b.html#theorem-4-1"' in page.read_text()


def test_what_a_reader_might_search_for():
    assert {"eq. 5", "eq. 8", "equation 8"} <= links.queries("Eq. 5, 8")
    assert {"β", "beta", "λ", "λ̂", "σ"} <= links.queries(r"$\beta$, $\hat\lambda_k$, $\Sigma$")


def test_a_kept_page_follows_its_source_and_not_its_stored_output(tmp_path):
    def kept(cell):
        nbformat.write(new_notebook(cells=[cell]), tmp_path / "a.ipynb")
        return pages.Page("a", tmp_path / "a.ipynb", {}).kept()

    first = kept(new_code_cell("1", id="a"))
    assert first == kept(new_code_cell("1", id="a", outputs=[plain.remark("1")]))
    assert first != kept(new_code_cell("2", id="a"))


@pytest.mark.parametrize("edited", [False, True])
def test_a_newer_page_replaces_all_but_a_readers_edits(edited, tmp_path, monkeypatch):
    def deliver(text):
        notebook = new_notebook(cells=[new_markdown_cell(text), new_code_cell("1")])
        monkeypatch.setattr(lab, "_fresh_copies", lambda: {"a": nbformat.writes(notebook)})
        lab.prepare(tmp_path)
        return nbformat.read(tmp_path / "a.ipynb", 4)

    mine = deliver("old")
    mine.cells[1].update(source="2" if edited else "1", outputs=[plain.remark("ran")])
    nbformat.write(mine, tmp_path / "a.ipynb")
    for _ in range(2):
        assert deliver("new").cells[0].source == ("old" if edited else "new")


def test_a_file_that_was_there_first_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(lab, "_fresh_copies", lambda: {"a": nbformat.writes(new_notebook())})
    (tmp_path / "a.ipynb").write_text("mine")
    lab.prepare(tmp_path)
    assert (tmp_path / "a.ipynb").read_text() == "mine"


def test_the_api_page_reads_without_sphinx():
    text = plain.without_autodoc(plain.references()["reference/api"])
    assert "eval-rst" not in text and ".. auto" not in text
    assert "```python\nrun(world, policies" in text and 'id="ecimp.View.plays"' in text
