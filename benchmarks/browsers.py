"""Chromium and JupyterLab, for the tests and the benchmark. Nothing here reaches past this machine."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import nbformat
from playwright.sync_api import Page, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
LAB_FLAGS = [
    "--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser", "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate", "--LabApp.extension_manager=readonly",
]  # fmt: skip
KERNEL_IDLE = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"


def find_chromium() -> str | None:
    """The browser that `SHIFTNB_CHROMIUM` names, or else one on PATH."""
    return os.environ.get("SHIFTNB_CHROMIUM", shutil.which("chromium") or shutil.which("google-chrome")) or None


@contextmanager
def tab() -> Iterator[tuple[Page, list[str]]]:
    """A page, and a list of its script errors and of the outside requests that it was refused."""
    if (chromium := find_chromium()) is None:
        raise SystemExit("This needs Chromium on PATH.")
    faults: list[str] = []

    def refuse(route: Any) -> None:
        faults.append(route.request.url)
        route.abort()

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.route(lambda url: url.startswith("http") and not url.startswith("http://127.0.0.1:"), refuse)
        yield page, faults


@contextmanager
def lab(page: Page, folder: Path, cells: list[str], env: Mapping[str, str] | None = None) -> Iterator[None]:
    """Open a new notebook of these cells in JupyterLab, with its kernel ready."""
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(
        nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel), folder / "a.ipynb"
    )
    private = {name: str(folder / name) for name in ("JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR")}
    command = [sys.executable, "-m", "jupyterlab", "--port=0", *LAB_FLAGS]
    server = subprocess.Popen(
        command, cwd=folder, env={**os.environ, **private, **(env or {})}, stderr=subprocess.DEVNULL
    )
    try:
        deadline = time.monotonic() + 120
        while not (
            files := [each for each in folder.glob("JUPYTER_RUNTIME_DIR/jpserver-*.json") if each.stat().st_size]
        ):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("JupyterLab did not start.")
            time.sleep(0.3)
        about = json.loads(files[0].read_text())
        page.goto(f"{about['url']}lab/tree/a.ipynb?token={about['token']}", timeout=120_000)
        page.wait_for_function(KERNEL_IDLE, timeout=120_000)
        yield
    finally:
        page.goto("about:blank")
        server.send_signal(signal.SIGTERM)
        server.wait()


def run_cell(page: Page, index: int, wait: bool = True) -> None:
    """Run one cell of the open notebook and, if asked, wait until it has ended."""
    page.evaluate(
        """([index, wait]) => {
            jupyterapp.shell.currentWidget.content.activeCellIndex = index;
            const ended = jupyterapp.commands.execute('notebook:run-cell').then(() => null);
            return wait ? ended : null;
        }""",
        [index, wait],
    )


class _Files(SimpleHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def served(folder: Path) -> Iterator[str]:
    """The address of a server for this folder's files, as plain as a static host."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Files, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
