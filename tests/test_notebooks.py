"""What nbval does not check of the book's sources."""

import ast
import re

import nbformat
import pytest
from making import pages, plain

RAW_MARKUP = re.compile(r"\{[a-z:]+\}`|```\{|^:::|NBVAL|\]\(/", re.M)
MISREADS = re.compile(r"(?<![\w.])[-−]0(\.0+)?%|\b(nan|inf)\b%?|np\.(float|int)\d")


@pytest.fixture(params=pages.chapters(), ids=lambda page: page.name)
def notebook(request):
    return nbformat.read(request.param.path, 4)


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def stored_prose(cells):
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    return "\n".join(o.get("text") or o.data.get("text/markdown", "") for o in outputs)


def test_a_chapter_is_plain_markdown(notebook):
    assert notebook.metadata.kernelspec.name == "python3"
    assert not [found[0] for cell in notebook.cells if (found := RAW_MARKUP.search(cell.source))]


def test_the_reference_is_plain_markdown():
    texts = plain.references()
    assert not [n for n, text in texts.items() if RAW_MARKUP.search(plain.without_autodoc(text))]
    stored = (pages.BOOK / "reference" / "bibliography.md").read_text("utf-8")
    assert stored == plain.bibliography(), "run `python book/build.py --refresh`"


def test_the_prose_is_stored_and_nbval_compares_some_numbers(notebook):
    prose = [c for c in notebook.cells if re.search(r"^page\.(say|table)", c.source, re.M)]
    assert all(cell.outputs for cell in prose), "run `python book/build.py --refresh`"
    compared = stored_prose(tagged(notebook, "nbval-check-output"))
    assert re.search(r"\d", compared) and plain.UNDRAWN not in compared
    words = re.sub(r"```.*?```|`.*?`", "", stored_prose(notebook.cells), flags=re.S)
    assert not MISREADS.search(words)


def test_each_knob_has_another_value_to_be_tested_at(notebook):
    [cell] = tagged(notebook, "parameters")
    knobs = {s.targets[0].id: ast.literal_eval(s.value) for s in ast.parse(cell.source).body}
    others = cell.metadata.other_values
    assert knobs.keys() == others.keys() and all(knobs[name] != others[name] for name in knobs)


def test_a_reader_meets_no_machinery(notebook):
    folded = tagged(notebook, "remove-input") + tagged(notebook, "hide-input")
    for cell in notebook.cells:
        assert (cell in folded) == cell.metadata.get("jupyter", {}).get("source_hidden", False)
        if cell in folded:
            assert not [output for output in cell.outputs if output.output_type == "stream"]
        elif cell.cell_type == "code":
            assert not re.search(r"page\.(claim|solution)|^assert ", cell.source, re.M)
    for cell in tagged(notebook, "hide-input"):
        steps = map(ast.unparse, ast.parse(cell.source).body)
        assert not all(re.match(r"import |from |page = |page\.(claim|say)", step) for step in steps)
