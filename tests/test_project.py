"""The README, the packaging and the shape of the package."""

import ast
import importlib.metadata
import inspect
import re
import subprocess
import sys
import tomllib
from importlib.util import resolve_name

import networkx
import pytest
import yaml

import ecimp
from ecimp.book import benchmark, record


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
    front = (root / "book" / "index.ipynb").read_text(encoding="utf-8")
    gap, count = re.search(r"readings is (\S+% to \S+%), and it leads (in .*?)\.", readme).groups()
    assert gap in front and count in front
    assert all((root / link).exists() for link in re.findall(r"\]\((?!http)([^)#]+)", readme))


def test_conda_and_pip_ask_for_the_same(root):
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [project["optional-dependencies"][name] for name in ("book", "test", "dask")]
    python, *conda, pip = yaml.safe_load((root / "environment.yml").read_bytes())["dependencies"]
    wanted = set(project["dependencies"]).union(*extras)
    caps = {line for line in wanted if re.match(r"[\w-]+<[\d.]+; sys_platform == 'darwin'", line)}
    assert {*conda, *pip["pip"]} - {"pip", "-e ."} == wanted - caps
    assert python.startswith("python" + project["requires-python"])


def test_importing_the_package_loads_no_heavy_tool():
    script = "import ecimp, sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"IPython", "papermill", "sphinx", "sklearn", "matplotlib", "duckdb"} & set(loaded)


def test_no_import_cycle_even_inside_functions(root):
    names = {p: p.relative_to(root).with_suffix("").parts for p in (root / "ecimp").rglob("*.py")}
    modules = {".".join(parts).removesuffix(".__init__"): path for path, parts in names.items()}
    graph = networkx.DiGraph()
    for module, path in modules.items():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                package = ".".join(names[path][:-1])
                source = resolve_name("." * node.level + (node.module or ""), package)
                for name in (f"{source}.{alias.name}" for alias in node.names):
                    graph.add_edge(module, name if name in modules else source)
    assert graph.has_edge("ecimp.results", "ecimp.plots")  # one from inside a function
    assert not list(networkx.simple_cycles(graph))


@pytest.mark.parametrize("name", ecimp.__all__)
def test_public_names_are_documented(name, root):
    assert f"ecimp.{name}" in (root / "book/reference/api.md").read_text(encoding="utf-8")
    public = getattr(ecimp, name)
    methods = [m for n, m in inspect.getmembers(public, inspect.isfunction) if n[0] != "_"]
    assert all(map(inspect.getdoc, [public, *methods]))


def test_the_record_is_small_and_names_nobody():
    assert sum(path.stat().st_size for path in record.RECORDED.iterdir()) < 6_000_000
    worlds = [entry.answer["settings"]["world"] for entry in record.entries("results").values()]
    assert {world["name"] for world in worlds} == set(record.UNLICENSED)
    assert {world["influencers"] for world in worlds} == {10}  # a count, and no ids


def test_tuning_needs_none_of_the_books_tools():
    script = """if True:
        import sys
        sys.modules.update(dict.fromkeys(["IPython", "ipykernel", "papermill", "altair"]))
        import ecimp, ecimp.book
        for kind in (ecimp.Experiment, ecimp.book.Experiment):
            experiment = kind("topical", runs=2, campaigns=2, rounds=12, users=900, jobs=1)
            print(experiment.run("fat-gt-ucb").policies)
    """
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["['fat-gt-ucb']"] * 2


def test_the_version_is_the_installed_one():
    assert ecimp.__version__ == importlib.metadata.version("ecimp")
