"""Each knob of each chapter at another value, as a reader with no data would turn it."""

import functools
import os
from unittest import mock

import papermill
import pytest
from making import kernels, pages

CHAPTERS = {page.name: page for page in pages.chapters()}
pytestmark = pytest.mark.slow


def turns():
    for name, page in CHAPTERS.items():
        for cell in page.source().cells:
            for knob, value in cell.metadata.get("other_values", {}).items():
                together = pytest.mark.xdist_group(name)  # they share a run at the published knobs
                yield pytest.param(name, {knob: value}, id=f"{name}-{knob}", marks=together)


@pytest.fixture(autouse=True)
def a_reader_with_no_data(tmp_path):
    with mock.patch.dict(os.environ, ECIMP_DATA=str(tmp_path)):
        del os.environ["ECIMP_AS_PUBLISHED"]
        yield


def shown(name, knobs):
    executed = kernels.run(CHAPTERS[name].source(), parameters=knobs)
    outputs = [output for cell in executed.cells for output in cell.get("outputs", [])]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    return [output.get("text") or output.get("data") or output.get("evalue") for output in outputs]


@functools.cache
def as_published(name):
    return shown(name, {})


@pytest.mark.parametrize(("name", "knobs"), list(turns()))
def test_a_knob_gives_new_output_or_one_short_message(name, knobs):
    try:
        outputs = shown(name, knobs)
    except papermill.PapermillExecutionError as error:
        if error.ename != "MissingData":
            raise
        message = "\n".join(error.traceback)
        assert "make data" in message and "Traceback" not in message and len(message) < 600
    else:
        assert outputs != as_published(name)
        assert "nan%" not in str(outputs)


def test_a_policy_of_your_own_joins_the_template():
    template = CHAPTERS["experiment"].source()
    [cell] = [c for c in template.cells if "own_policies = []" in c.source]
    cell.source += "\nown_policies = [RecentYield()]"
    executed = kernels.run(template, parameters={"dataset": "example", "runs": 2})
    outputs = [str(output) for cell in executed.cells for output in cell.get("outputs", [])]
    for exhibit in ("Each policy's gain", "Each policy's lead", "Users behind the oracle"):
        assert any(
            "RecentYield" in text and exhibit in text.replace("\\'", "'") for text in outputs
        )
