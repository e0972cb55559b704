"""What nbval does not check of the book's sources."""

import ast
import re
from pathlib import Path

import nbformat
import papermill
import pytest

from ecimp.logs import log_folder

BOOK = Path(__file__).parents[1] / "book"
NOTEBOOKS = sorted(BOOK.glob("*.ipynb"))


@pytest.fixture(params=NOTEBOOKS, ids=lambda path: path.stem)
def notebook(request):
    return nbformat.read(request.param, 4)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_the_marked_cells_alone_hold_output(notebook):
    marked = [cell for cell in code_cells(notebook) if "# NBVAL_CHECK_OUTPUT" in cell.source]
    assert marked and marked == [cell for cell in code_cells(notebook) if cell.outputs]
    assert any(re.search(r"\d", output.text) for cell in marked for output in cell.outputs)
    assert notebook.metadata.kernelspec.name == "python3"


def test_claims_are_asserted_at_the_default_knobs(notebook):
    [cell] = [c for c in code_cells(notebook) if "parameters" in c.metadata.get("tags", [])]
    knobs = {
        line.targets[0].id: ast.literal_eval(line.value) for line in ast.parse(cell.source).body
    }
    tree = ast.parse("\n".join(c.source for c in code_cells(notebook)))
    [page] = [n for n in ast.walk(tree) if getattr(getattr(n, "func", 0), "id", 0) == "Page"]
    published = {keyword.arg: ast.literal_eval(keyword.value) for keyword in page.keywords}
    assert published == (knobs if "page.claim" in ast.unparse(tree) else {})


def template(**parameters):
    return papermill.execute_notebook(
        BOOK / "experiment.ipynb", None, parameters, progress_bar=False
    )


def test_the_template_takes_a_folder():
    sizes = {"runs": 2, "campaigns": 2, "rounds": 3, "jobs": 1}
    executed = template(dataset=str(log_folder("example")), influencers=3, L=2, **sizes)
    assert "influencers: 3" in executed.cells[-1].outputs[0].text


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"run": 2}, r"unknown parameters \['run'\]"), ({"dataset": 7}, "given as text, not 7")],
)
def test_the_template_checks_its_parameters(parameters, message):
    with pytest.raises(papermill.PapermillExecutionError, match=message):
        template(**parameters)
