"""The built site. `make test-all` builds it first."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

from tools.site import BUILD

from .conftest import lacking
from .screens import assert_shows

pytestmark = pytest.mark.slow
SITE = BUILD / "site"


@pytest.fixture(scope="module")
def pages():
    if not (SITE / "index.html").exists():
        lacking("needs the site: install Quarto, and run `make docs`")
    return {path: path.read_text(encoding="utf-8") for path in SITE.rglob("*.html") if "site_libs" not in path.parts}


def test_every_link_and_anchor_leads_somewhere(pages):
    broken = []
    for path, text in pages.items():
        for link in re.findall(
            r'<(?:a|img|iframe|link|script)\b[^>]*? (?:href|src)="(?!https?:|data:|#/)([^"]+)"', text
        ):
            file, _, anchor = unquote(link).partition("#")
            target = (path.parent / file).resolve() if file else path
            if not target.exists() or (
                anchor and target.name != "explorer.html" and f'id="{anchor}"' not in pages.get(target, "")
            ):
                broken.append((path.name, link))
    assert len(pages) > 100 and broken == []


def test_no_dead_widget_and_no_solution(pages):
    for path, text in pages.items():
        assert not re.search(r'<script type="application/vnd.jupyter|BEGIN SOLUTION|<script[^>]* src="http', text), path


def test_the_explorer_is_live_on_the_front_page_and_in_a_tutorial(pages, page):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        (frame := page.frame_locator("iframe.explorer")).locator("[name=r_id]").press("ArrowLeft")
        assert_shows(frame, r_id=0.9)
        page.goto(f"http://127.0.0.1:{server.server_port}/nbs/tutorials/04_the_shortcut.html")
        assert_shows(frame, ("supervised", "untrained"), r_id=0.5)
        server.shutdown()
