"""The README, the packaging and the shape of the package."""

import ast
import inspect
import re
import subprocess
import sys
import tomllib

import pytest
import yaml

import ecimp
from ecimp.book import benchmark, store

LAYERS = [  # each may import only from those before it
    *("arrays", "checks", "files", "kernels", "draws", "campaign", "estimators", "ridge", "memory"),
    *("logs", "worlds", "policies", "agent", "results", "planner_file", "planner", "runner"),
    *("plots", "book", "__init__"),
]


@pytest.fixture(scope="module")
def readme(root):
    return (root / "README.md").read_text(encoding="utf-8")


def test_the_readme_example_runs_anywhere(readme, tmp_path):
    [example] = re.findall(r"```python\n(.*?)```", readme, re.S)
    printed = subprocess.check_output([sys.executable, "-c", example], cwd=tmp_path, text=True)
    assert "RecentYield" in printed and "Comparison(difference=" in printed


def test_the_readme_is_current(readme, root):
    measured = benchmark()
    times = measured["against_peers"]["24 topics"]
    assert f"{measured['grid']['two workers']:.0f} s on two cores" in readme
    assert f"{times['Vowpal Wabbit'] / times['lsvi-gt-ucb']:.1f} times as fast" in readme
    assert all((root / link).exists() for link in re.findall(r"\]\((?!http)([^)#]+)", readme))


def test_conda_and_pip_ask_for_the_same(root):
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [project["optional-dependencies"][name] for name in ("book", "test", "dask")]
    python, *conda, pip = yaml.safe_load((root / "environment.yml").read_bytes())["dependencies"]
    assert {*conda, *pip["pip"]} - {"pip", "-e ."} == set(project["dependencies"]).union(*extras)
    assert python.startswith("python" + project["requires-python"])


def test_importing_the_package_loads_no_heavy_tool():
    script = "import ecimp, sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"IPython", "papermill", "sphinx", "sklearn", "matplotlib", "duckdb"} & set(loaded)


def test_imports_run_one_way(root):
    for path in (root / "ecimp").rglob("*.py"):
        parts = path.relative_to(root / "ecimp").with_suffix("").parts
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                for name in [node.module] if node.module else [a.name for a in node.names]:
                    assert LAYERS.index(name.split(".")[0]) < LAYERS.index(parts[0]), (path, name)


@pytest.mark.parametrize("name", ecimp.__all__)
def test_public_names_are_documented(name, root):
    assert f"ecimp.{name}" in (root / "book/reference/api.md").read_text(encoding="utf-8")
    public = getattr(ecimp, name)
    methods = [m for n, m in inspect.getmembers(public, inspect.isfunction) if n[0] != "_"]
    assert all(map(inspect.getdoc, [public, *methods]))


def test_the_record_is_small_and_says_where_it_came_from():
    assert sum(path.stat().st_size for path in store.RECORDED.iterdir()) < 2_000_000
    files = list(store.RECORDED.glob("*.npz"))
    assert files
    for settings in (ecimp.Aggregate.load(path).settings for path in files):
        assert settings["command"] and settings["world"]["fingerprint"]
        assert settings["world"]["influencers"] == 10  # a count, and no ids
