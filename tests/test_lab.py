"""The chapters in real JupyterLab, started by `make lab`, in a browser held to loopback."""

import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
import uuid

import nbformat
import pytest
from making import pages
from playwright.sync_api import expect, sync_playwright

BROWSER = next(filter(None, map(shutil.which, ("google-chrome", "chromium", "chrome"))), None)
RAW_MARKUP = re.compile(r"\{[a-z:]+\}|\\[a-z]{2,}|\$|\*\*|\]\(|:::|NBVAL|<span|\.\. auto")
PROSE = """notebook => [...notebook.querySelectorAll('.jp-RenderedMarkdown')].map(part => {
    const copy = part.cloneNode(true);
    copy.querySelectorAll('mjx-container, pre, code').forEach(other => other.remove());
    return copy.textContent;
}).join('\\n')"""
expect.set_options(timeout=120_000)  # notebooks may be running on every core
pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("lab"),
    pytest.mark.skipif(not BROWSER, reason="neither Chromium nor Chrome is on the PATH"),
    pytest.mark.skipif(not shutil.which("make"), reason="make is not on the PATH"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("notebooks")


@pytest.fixture(scope="module")
def address(folder, tmp_path_factory):
    home, token = tmp_path_factory.mktemp("jupyter"), uuid.uuid4().hex
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = [
        *(f"--folder={folder}", "--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"),
        *(f"--IdentityProvider.token={token}", "--LabApp.extension_manager=readonly"),
        *(
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--expose-app-in-browser",
        ),
    ]
    own = dict.fromkeys(("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "ECIMP_DATA"), str(home))
    environment = {k: v for k, v in (os.environ | own).items() if k != "ECIMP_AS_PUBLISHED"}
    command = [
        "make",
        "lab",
        "INSTALLED=",
        f"RUN={sys.executable}",
        f"OPTIONS={shlex.join(options)}",
    ]
    pipes = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, cwd=pages.ROOT, env=environment, **pipes) as server:
        try:
            assert any("is running at" in line for line in server.stderr)
            threading.Thread(target=server.stderr.read, daemon=True).start()
            yield f"http://127.0.0.1:{port}/", token
        finally:
            os.killpg(server.pid, signal.SIGTERM)


@pytest.fixture(scope="module")
def lab(address):
    root, token = address
    with sync_playwright() as p:
        lab = p.chromium.launch(executable_path=BROWSER).new_page()
        lab.set_default_timeout(120_000)
        lab.route(lambda url: not url.startswith(root), lambda route: route.abort())
        lab.goto(f"{root}?token={token}")
        expect(lab.locator(".jp-Notebook h1").first).to_be_visible()
        assert lab.url.endswith("index.ipynb")
        yield lab


def command(lab, name, **arguments):
    lab.evaluate("([n, a]) => jupyterapp.commands.execute(n, a).then(() => 0)", [name, arguments])


def front(lab):
    return lab.locator(f"#{lab.evaluate('jupyterapp.shell.currentWidget.id')} .jp-Notebook")


def open_alone(lab, name):
    """Open a page with no other, since Lab treats a link to an open page differently."""
    lab.evaluate("[...jupyterapp.shell.widgets('main')].forEach(widget => widget.dispose())")
    lab.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    command(lab, "docmanager:open", path=f"{name}.ipynb")
    lab.wait_for_function(
        """() => { const page = jupyterapp.shell.currentWidget;
        return page?.context?.isReady && page.content.widgets.every(c => !c.isPlaceholder()); }"""
    )
    return front(lab)


def run_all(lab):
    lab.wait_for_function(
        "jupyterapp.shell.currentWidget.sessionContext.session?.kernel?.status === 'idle'"
    )
    command(lab, "notebook:run-all-cells")
    errors = front(lab).locator("[data-mime-type$='.stderr'], [data-mime-type$='.error']")
    assert errors.all_inner_texts() == []


def check_reading(lab, folder, name):
    """No raw markup, no open solution, and each link names a cell of a page that is there."""
    notebook = front(lab)
    for _ in range(100):  # MathJax takes its time
        if not (raw := RAW_MARKUP.search(prose := notebook.evaluate(PROSE))):
            break
        lab.wait_for_timeout(200)
    assert not raw, prose[max(0, raw.start() - 60) : raw.end() + 60]
    assert not notebook.locator("mjx-merror, .jp-RenderedMarkdown details[open]").count()
    text = lab.evaluate("JSON.stringify(jupyterapp.shell.currentWidget.model.toJSON())")
    check_links(nbformat.reads(text, 4), folder / f"{name}.ipynb")
    return prose


def check_links(notebook, path):
    texts = []
    pages.rewrite(notebook, lambda text: texts.append(text) or text)
    prose = re.sub(r"```.*?```|`.*?`|\$\$.*?\$\$|\$.*?\$", "", "\n".join(texts), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!https?:)([^()#]*)#?([^()]*)\)", prose):
        target = path.parent / file if file else path
        assert target.is_file(), (path.name, file)
        mark = f'"id": "{anchor[8:]}"' if anchor.startswith("cell-id=") else f'id=\\"{anchor}\\"'
        assert not anchor or mark in target.read_text("utf-8"), (path.name, file, anchor)


def test_every_link_of_every_page_has_a_target(address, folder):
    for page in pages.chapters() + pages.experiments():
        delivered = nbformat.read(folder / f"{page.name}.ipynb", 4)
        written, kept = (
            sum(c.source.count("](") for c in n.cells if c.cell_type == "markdown")
            for n in (page.source(), delivered)
        )
        assert written == kept, f"{page.name} links to a page that is not there"
    for path in folder.glob("**/*.ipynb"):
        check_links(nbformat.read(path, 4), path)


@pytest.mark.parametrize("name", ["index", "bound", "algorithm", "experiments/travel-L1"])
def test_a_page_reads_well_before_and_after_it_is_run(lab, folder, name):
    notebook = open_alone(lab, name)
    check_reading(lab, folder, name)
    run_all(lab)
    prose = check_reading(lab, folder, name)
    assert (
        notebook.locator(".jp-OutputArea :is(img, .vega-embed)").count()
        == prose.count("Figure. ")
        > 0
    )
    assert "no longer true" not in prose and "Run the notebook" not in prose


def test_the_prose_follows_a_knob(lab, folder):
    notebook = open_alone(lab, "good-turing")
    run_all(lab)
    before = check_reading(lab, folder, "good-turing")
    cells = nbformat.read(pages.BOOK / "good-turing.ipynb", 4).cells
    [knobs] = [cell for cell in cells if "other_values" in cell.metadata]
    editor = notebook.locator(".jp-CodeCell .cm-content").filter(
        has_text=knobs.source.split("\n")[0]
    )
    editor.click()
    lab.keyboard.press("ControlOrMeta+End")
    for knob, value in knobs.metadata.other_values.items():
        lab.keyboard.insert_text(f"\n{knob} = {value!r}")
    run_all(lab)
    after = check_reading(lab, folder, "good-turing")
    sentences = [
        {line for line in prose.split("\n") if " the " in line} for prose in (before, after)
    ]
    assert sentences[0] - sentences[1]


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("reference/notation", "algorithm.ipynb"),
        ("adapting", "api.ipynb"),
        ("bound", "bibliography.ipynb"),
        ("claims", "experiments/"),
    ],
)
def test_a_link_opens_at_its_place(lab, folder, name, target):
    link = open_alone(lab, name).locator(f"a[href*='{target}'][href*='#cell-id=']").last
    path, cell = re.search(r"/files/([^?#]+).*#cell-id=(.+)", link.get_attribute("href")).groups()
    link.click()
    lab.wait_for_function(
        """([path, id]) => { const page = jupyterapp.shell.currentWidget;
        return page.context.path === path && page.content.activeCell?.model.id === id; }""",
        arg=[path, cell],
    )
    expect(front(lab).locator(".jp-Cell.jp-mod-active")).to_be_in_viewport()
    check_reading(lab, folder, path.removesuffix(".ipynb"))
