"""The front page, in Chromium. `test_site_firefox.py` takes it through Firefox."""

import re
import shutil
from itertools import product

import numpy as np
import pytest
import torch
from playwright.sync_api import expect

import shiftnb as sn
from benchmarks.browsers import served
from tests.conftest import lacking
from tests.screens import serious_faults
from tools import essay, essay_models
from tools.essay_models import BUDGETS, DRAWS, ENCODERS, Classifier, task

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    if shutil.which("npm") is None:
        lacking("needs npm on PATH")
    essay.write(folder := tmp_path_factory.mktemp("site"))
    with served(folder) as address:
        yield address


def test_the_pages_sprites_and_logits_are_pytorchs(page, url):
    page.goto(url)
    ask = """async ([name, count]) => {
        const [{ run }, { render }] = await Promise.all([import("./essay/encoders.js"), import("./essay/sprites.js")]);
        const images = await render((await (await fetch("essay/sprites.json")).json()).test.slice(0, count));
        return [[...images], (await run(name, images)).logits.map((row) => [...row])];
    }"""
    for name in ENCODERS:
        images, logits = map(torch.tensor, page.evaluate(ask, [name, 40]))
        images = images.view(40, 3, 32, 32)
        wrong = (255 * images - task().ood_test.images[:40]).abs()
        assert wrong.max() < 1.01 and (wrong > 0.5).float().mean() < 1e-3  # a rounding, now and then
        assert (logits - Classifier(name)(images)[1]).abs().max() < 1e-3


def test_the_refitted_heads_score_as_scikit_learns_do(page, url):
    def assert_agrees(n, draw):
        for name in ENCODERS:
            cell = page.locator(f'[data-labels="{n}"] .fitted[data-encoder={name}]')
            share = float(cell.evaluate("cell => cell.style.getPropertyValue('--share')"))
            assert share == pytest.approx(essay_models.refitted(name, n, draw), abs=0.01), (name, n, draw)
            assert cell.locator("b").inner_text() == f"{np.floor(100 * share + 0.5):.0f}%"

    page.goto(url)
    page.evaluate("document.querySelectorAll('[data-labels] td').forEach((cell) => cell.removeAttribute('style'))")
    for draw in range(DRAWS):
        for button in page.locator("#redraw" if draw else "[data-labels] button").all():
            button.press("Enter")
        expect(page.locator(".asked")).to_have_count(0, timeout=120_000)
        for n in BUDGETS[:-1] if draw else BUDGETS:
            assert_agrees(n, draw)


def test_what_the_prose_says_of_the_models():
    corners = list(product(range(3), (0.5, 1), (0, 0.8, 2), (13, 19), (13, 19), range(3)))
    answers = Classifier("supervised")(torch.stack([essay.sprite(*row) for row in corners]) / 255)[1].argmax(1)
    assert answers.tolist() == [color for *_, color in corners]
    supervised, simclr = map(essay.shown_run, ENCODERS)
    assert max(supervised["acc_ood_id_head"], simclr["acc_ood_id_head"]) < 0.36
    assert supervised["s"] > supervised["b"] and simclr["b"] > 3 * simclr["s"]
    for draw in range(DRAWS):
        assert max(essay_models.refitted(name, 10, draw) for name in ENCODERS) < 0.6
        assert essay_models.refitted("simclr", 100, draw) > essay_models.refitted("supervised", 100, draw) + 0.1
    stops = essay.along_r_id()["stops"]
    assert stops[0]["same_shape"] > 0.95 > 0.6 > stops[0]["same_color"]
    assert stops[-1]["same_color"] > 0.95 > 0.6 > stops[-1]["same_shape"]
    assert all(stop["acc_ood_id_head"] < 0.9 for stop in stops if stop["acc_id"] < 0.98)
    means = essay.at(sn.atlas()).groupby("objective").acc_ood.mean()
    assert means["supervised"] < means["untrained"]
    ours, paper = essay.beside_the_paper()["cdsprites"].values()
    shown = {name: ours[name] for name in [*paper, "untrained"]}
    ranking = sorted(shown, key=shown.get)
    assert ranking[0] == "supervised" and set(ranking[-2:]) == {"simclr", "byol"}
    assert {name for name in shown if shown[name] > shown["untrained"] + 0.03} == {"simclr", "byol", "simsiam"}


def test_by_keyboard_alone_on_a_phone_with_reduced_motion(page, url):
    def tab_to(selector):
        for _ in range(40):
            if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
                return
            page.keyboard.press("Tab")
        pytest.fail(f"Tab does not reach {selector}")

    page.set_viewport_size({"width": 375, "height": 667})
    page.emulate_media(reduced_motion="reduce")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(url, wait_until="networkidle")
    assert not [each for each in asked if re.search(r"\.(onnx|wasm|mjs|bin)$", each)] and not page.evaluate("scrollY")
    for pile in "BCABC":  # the first is a mistake
        tab_to(f"[aria-label^='Pile {pile}']")
        page.keyboard.press("Enter")
    expect(page.locator("#sorting [role=status]")).to_contain_text("You sorted by color")
    tab_to("[name=color]")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".verdict")).to_have_text("It predicts oval. Wrong: this is a square.", timeout=60_000)
    assert not [each for each in asked if "simclr" in each]
    tab_to("[name=r_id]")
    images, point = page.locator(".training img").get_attribute("src"), page.locator("use").first.bounding_box()
    page.keyboard.press("Home")
    expect(page.locator("#after b")).to_have_text(f"{essay.shown_run('supervised', 0)['acc_ood_id_head']:.0%}")
    assert (
        page.locator(".training img").get_attribute("src") != images
        and page.locator("use").first.bounding_box() != point
    )
    assert page.evaluate("document.getAnimations().length") == 0
    assert page.locator(".pair").bounding_box()["height"] + page.locator(".wide").bounding_box()["height"] < 600
    tab_to("[data-labels='10'] button")
    page.keyboard.press("Space")
    expect(page.locator(".given [role=status]")).to_contain_text("With these 10 labels", timeout=60_000)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert serious_faults(page) == []


def test_without_scripts_it_is_text_and_pictures(page, url):
    still = page.context.browser.new_page(java_script_enabled=False)
    still.goto(url)
    expect(still.locator("input:visible")).to_have_count(0)
    expect(still.locator("figure")).to_have_count(7)
    expect(still.locator(".newcomer img:visible")).to_have_attribute("alt", "A cyan square")
    for name in ENCODERS:
        expected = f"{essay.shown_run(name)['acc_ood']:.0%}"
        expect(still.locator(f'[data-labels="3000"] [data-encoder={name}] b:visible')).to_have_text(expected)


def test_a_model_that_does_not_arrive_is_said_and_can_be_asked_for_again(page, url):
    page.route("**/*.onnx", lambda route: route.fulfill(status=503), times=1)
    page.goto(url)
    page.locator("#model").scroll_into_view_if_needed()
    expect(page.locator(".verdict")).to_contain_text("could not be loaded", timeout=60_000)
    expect(page.locator(".answer b")).to_have_text(["", "", ""])
    page.get_by_label("cyan", exact=True).check()
    expect(page.locator(".verdict")).to_contain_text("It predicts heart", timeout=60_000)


def test_no_answer_is_shown_while_the_model_loads(page, url):
    held = []
    page.route("**/*.wasm", lambda route: held.append(route))
    page.goto(url)
    page.get_by_label("cyan", exact=True).check()
    expect(page.locator(".answer b")).to_have_text(["", "", ""])
    page.wait_for_function("document.querySelector('#model progress').position > 0")
    expect(page.locator("#model progress")).to_be_visible()
    held[0].continue_()
    expect(page.locator(".verdict")).to_contain_text("It predicts heart", timeout=60_000)
    expect(page.locator("#model progress")).to_be_hidden()


def test_what_the_prose_says_of_the_real_shift():
    real = essay.real_shift()
    assert all(real[name]["b"] < real[name]["s"] and real[name]["rho"] < 0.5 for name in ENCODERS)
    assert real["supervised"]["acc_ood"] >= real["simclr"]["acc_ood"]


def test_the_first_screen_is_small_and_its_command_has_the_sites_address(page, url):
    sizes = []
    page.on("response", lambda answer: sizes.append(int(answer.headers.get("content-length", 0))))
    page.goto(url, wait_until="networkidle")
    assert 0 < sum(sizes) < 200_000
    expect(page.locator("#start code")).to_contain_text(f"{url}download/shiftnb-")
