"""The API page explains every argument, and the examples in the docstrings are true."""

import doctest
import importlib.util
import inspect
import pkgutil
import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import ecimp
import ecimp.book
import ecimp.plots

PAGE = (Path(__file__).parents[1] / "book/reference/api.md").read_text(encoding="utf-8")
ENTRY = re.compile(r"^\.\. auto\w+:: ([\w.]+)(\(\))?(\n +:members:(.*))?", re.M)
MODULES = [module.name for module in pkgutil.walk_packages(ecimp.__path__, "ecimp.")]
MAIN = [
    "run",
    "trace",
    "Results",
    "load_world",
    "read_log",
    "make_policy",
    "Policy",
    "Planner",
    "Experiment",
    "book.Experiment",
]


def callables():
    """All that the page shows with a signature. A name that ends in () is shown without."""
    for name, bare, has_members, members in ENTRY.findall(PAGE):
        entry = pkgutil.resolve_name(name)
        module = inspect.getmodule(entry)
        shown = {} if bare else {name: entry}
        for member in re.findall(r"\w+", members) or (vars(entry) if has_members else ()):
            thing = getattr(entry, member, None)  # an attribute may have no value in the class
            ours = getattr(thing, "__module__", "").startswith("ecimp.")
            if member[0] != "_" and (ours if members else inspect.getmodule(thing) is module):
                shown[f"{name}.{member}"] = thing
        for each, thing in shown.items():
            if callable(thing) and ":meta private:" not in (thing.__doc__ or ""):
                yield pytest.param(thing, id=each)


def unexplained(thing):
    """Arguments that are neither under "Parameters" nor named as code in the prose."""
    text = inspect.getdoc(thing).partition("Examples\n---")[0]
    section = text.partition("Parameters\n----------\n")[2]
    listed = re.findall(r"^([\w*][\w*, ]*)(?::.*)?\n +\S", section, re.M)
    known = set(re.findall(r"\w+", " ".join(listed + re.findall(r"`(\w+)[`=]", text))))
    if thing.__qualname__.startswith(("Policy.", "World.")):  # the runner passes these
        known |= set(re.findall(r"as `(\w+)`", PAGE))
    return [name for name in inspect.signature(thing).parameters if name not in {"self", *known}]


def test_an_argument_that_is_only_mentioned_counts_as_unexplained():
    def sample(world, L, runs, seed):
        """Play `L` at a time in a world, from a seed.

        Parameters
        ----------
        runs
            Repeats.
        """

    assert unexplained(sample) == ["world", "seed"]


@pytest.mark.parametrize("thing", list(callables()))
def test_every_argument_is_explained(thing):
    assert not unexplained(thing)


@pytest.mark.parametrize("name", MAIN)
def test_the_main_entries_have_an_example(name):
    assert f"ecimp.{name}" in [entry[0] for entry in ENTRY.findall(PAGE)]
    assert ">>>" in pkgutil.resolve_name(f"ecimp.{name}").__doc__


def examples():
    for name in MODULES:
        if b">>>" in Path(importlib.util.find_spec(name).origin).read_bytes():
            found = doctest.DocTestFinder().find(pkgutil.resolve_name(f"{name}:"))
            yield from (pytest.param(test, id=test.name) for test in found if test.examples)


@pytest.mark.parametrize("example", list(examples()))
def test_an_example_works_with_only_the_imports_that_the_page_gives(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ECIMP_BUILD")
    example.globs = {"ecimp": ecimp, "np": np, "pd": pd, "__name__": "__main__"}
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    failed = runner.run(example, out=sys.stdout.write).failed
    plt.close("all")
    assert not failed
