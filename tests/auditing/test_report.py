"""What an audit hands back: the next step, the mistakes, the splits, and what was warned of."""

import csv
import io
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import confusion_matrix
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import shiftnb as sn
from shiftnb.cli import main
from shiftnb.io.spreadsheets import as_csv
from shiftnb.views.style import Picture
from tests.auditing.test_audit import MEANS, QUICK, planted
from tests.datasets.test_new_labels import colored, partly_labeled
from tests.own_data import make, write_folder
from tests.repairing.test_deploy import PREPROCESS, classifier


def test_the_repairs_are_those_that_repair_gives_and_the_cost_is_said():
    result = sn.audit(MEANS, task := planted("moved"), **QUICK)
    tried = result.table("repairs").set_index("name")
    for name, row in tried.iterrows():
        repair = sn.repair(MEANS, task, name, progress=False)
        assert (row.acc_id, row.acc_ood) == pytest.approx((repair.id_accuracy, repair.ood_accuracy))
    assert len(tried) == 3 and tried.cost.ood_head > 0.25 > tried.cost.pooled_head
    assert f"old images it scores {tried.acc_id.ood_head:.1%}" in result.verdict
    assert result.repair.method == "pooled_head" and f"{tried.acc_ood.pooled_head:.1%}" in result.next_step


@pytest.mark.parametrize(
    ("shift", "n", "advice"),
    [("none", 1200, "No repair"), ("faint", 1200, "not tried here"), ("moved", 100, "Label more")],
)
def test_the_next_step_follows_the_verdict(shift, n, advice):
    result = sn.audit(MEANS, planted(shift, n), metric="balanced", **QUICK)
    assert advice in result.next_step and "Next: " in repr(result)


def test_mistakes_and_splits_name_each_images_file(tmp_path):
    write_folder(tmp_path / "data", *make())
    task = sn.from_folder(tmp_path / "data", ood="west", progress=False)
    result = sn.audit(MEANS, task, head=KNeighborsClassifier(1), **QUICK)
    result.save(tmp_path / "splits.csv")
    splits, mistakes = pd.read_csv(tmp_path / "splits.csv").set_index("path"), result.mistakes
    assert sorted(splits.index) == sorted(map(str, (tmp_path / "data").rglob("*.png")))
    assert splits.split.value_counts().to_dict() == {name: len(rows) for name, rows in task.rows.items() if len(rows)}
    assert list(mistakes) == ["index", "path", "label", "id_head", "ood_head"] and len(mistakes)
    for row in mistakes.to_dict("records"):
        assert splits.loc[row["path"]].tolist() == [row["label"], "west", "ood_test"]
        image = task.ood_test.images[row["index"]].permute(1, 2, 0).numpy()
        assert np.array_equal(np.asarray(Image.open(row["path"])), image)


def test_mistakes_and_confusion_agree_with_the_predictions(wilds_root):
    result = sn.audit(MEANS, task := planted("both"), **QUICK)
    truth, said = task.ood_test.labels["label"].numpy(), result.report.predictions
    wrong = np.flatnonzero((said["acc_ood"] != truth) | (said["acc_ood_id_head"] != truth))
    assert result.mistakes["index"].tolist() == wrong.tolist() and "path" not in result.mistakes
    counts = (
        result.table("confusion").query("figure == 'acc_ood'").pivot_table("images", "label", "answer", fill_value=0)
    )
    assert np.array_equal(counts, confusion_matrix(truth, said["acc_ood"]))
    mistakes = sn.audit(MEANS, folds := sn.fmow(root=wilds_root), **QUICK).mistakes
    labels = np.array(folds.class_names[folds.target])[folds.ood_test.labels[folds.target]]
    assert len(mistakes) and mistakes.label.tolist() == labels[mistakes["index"]].tolist()


def test_a_saved_report_has_images_and_file_names_only_if_asked(tmp_path):
    write_folder(tmp_path / "data", *make())
    (tmp_path / "m.py").write_text("from torch import nn\nmodel = nn.Sequential(nn.AvgPool2d(6), nn.Flatten())")
    command = [
        "audit",
        str(tmp_path / "data"),
        "--ood",
        "west",
        "--model",
        f"{tmp_path / 'm.py'}:model",
        "--head",
        "sgd",
    ]
    assert main([*command, "--out", str(tmp_path / "with.html"), "--images"]) == 0
    assert main([*command, "--out", str(tmp_path / "without.html")]) == 0
    shown, private = ((tmp_path / name).read_text() for name in ("with.html", "without.html"))
    assert shown.count("<img") > private.count("<img") == 1 and ".png<" in shown and ".png<" not in private
    assert "Confusion matrices" in private


@pytest.mark.parametrize("head", ["sgd", make_pipeline(StandardScaler(), LinearSVC())])
def test_any_linear_head_becomes_a_layer(head):
    result = sn.audit(MEANS, task := planted("both"), head=head, **QUICK)
    assert result.report.to_dict() == sn.evaluate(MEANS, task, head=head).to_dict()
    assert (
        result.classifier(task.ood_test.images / 255).argmax(1).tolist()
        == result.report.predictions["acc_ood"].tolist()
    )


def test_a_head_that_is_not_linear_is_saved_without_its_layer(tmp_path):
    result = sn.audit(MEANS, planted("moved", 400), head=KNeighborsClassifier(), **QUICK)
    result.save(tmp_path / "out")
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["audit.json", "report.html"]
    with pytest.raises(ValueError, match="not linear"):
        result.save(tmp_path / "head.safetensors")


def test_what_was_warned_of_is_in_every_form_of_the_report():
    images, labels, domains = make(30)
    images[-30:] = images[:30]
    with pytest.warns(UserWarning, match="cop(y|ies)") as warned:
        task = sn.from_arrays(images, labels, domains, ood="west", groups=range(len(images)))
    result, said = sn.audit(MEANS, task, **QUICK), str(warned[0].message)[:30]
    for text in (repr(result).replace("\n", " "), result._repr_html_(), str(result.to_dict()["cautions"])):
        assert said in text


def test_a_name_like_a_formula_stays_text_in_a_csv_and_as_typed_in_its_table():
    task = planted("both", 300, names=("+ve", "-1"), name="=1+1")
    result, rows = sn.audit(MEANS, task, **QUICK), sn.sweep([task], ["pixels"], progress=False)
    tables = (
        rows.query("seed == 0"),
        result.mistakes,
        result.table("by_class"),
        sn.compare({"@me": MEANS}, task, progress=False),
    )
    cells = {cell for table in tables for row in csv.reader(io.StringIO(as_csv(table))) for cell in row}
    assert {"'=1+1", "'+ve", "'@me", "-1"} <= cells and not {"=1+1", "+ve", "@me"} & cells
    assert rows.dataset[0] == "=1+1" and rows.attrs["failures"] == []


def test_long_names_are_wrapped_and_keep_their_ends():
    names = [f"invasive ductal carcinoma of no special type, with a tubular pattern, grade {k}" for k in (1, 2)]
    fig = sn.plot_task(planted("none", 200, names))
    fig.png()
    ticks = fig.axes[-1].get_yticklabels()
    assert [tick.get_text()[-7:] for tick in ticks] == ["grade 1", "grade 2"]
    assert not ticks[0].get_window_extent().overlaps(ticks[1].get_window_extent())
    assert fig.axes[-1].get_position().width > 0.25


def test_a_fallback_font_with_no_bold_causes_no_warning(monkeypatch, caplog):
    monkeypatch.setattr("shiftnb.views.style._WIDE_FONTS", re.compile("cmr10"))  # which matplotlib ships
    (picture := Picture()).suptitle("ρ = b + s\nin bold", weight="bold")
    assert picture.png() and not caplog.records


def test_another_script_is_drawn_in_a_font_that_has_it(monkeypatch):
    monkeypatch.setattr("shiftnb.views.style._WIDE_FONTS", re.compile("STIXGeneral"))  # which matplotlib ships
    with warnings.catch_warnings(action="error"):  # matplotlib warns of each glyph that it cannot draw
        assert sn.plot_task(planted("none", 200, ("の", "のの"), ("old", "の"))).png()


def test_the_page_starts_from_the_models_own_answers_and_its_call_gives_its_figure():
    task, model, preprocess = partly_labeled(250), classifier(), PREPROCESS
    result = sn.audit(model, task, preprocess=preprocess, layer="0", metric="balanced", head="fixed", **QUICK)
    found, call = result.to_dict(), re.search(r"sn\.repair\(.*?\)", result.next_step)[0]
    again = eval(call, {"sn": sn, "model": model, "task": task, "preprocess": preprocess})
    assert again.ood_accuracy == result.repair.ood_accuracy and f"{again.ood_accuracy:.1%}" in result.next_step
    own = sn.repair(model, task, "none", preprocess=preprocess, metric="balanced", progress=False)
    new_head = result.table("repairs").set_index("name").gain["ood_head"]
    assert found["summary"]["b"]["value"] == pytest.approx(new_head) == result.report.acc_ood - own.ood_accuracy
    assert f"{own.id_accuracy:.1%} on the old images to {own.ood_accuracy:.1%}" in found["summary"]["sentence"]
    first_screen = result._repr_html_().partition("</style>")[2].partition("<h3>")[0]
    assert f">{100 * new_head:.1f}<" in first_screen and "own_data" not in first_screen and "sn." not in first_screen


def test_the_recommended_repair_is_not_beaten_and_its_harm_is_named():
    result = sn.audit(MEANS, partly_labeled(250), **QUICK)
    tried = result.table("repairs").set_index("name")
    best, groups = tried.loc[result.repair.method], result.table("by_group").query("side == 'ID'")
    assert not ((tried.acc_id > best.acc_id) & (tried.acc_ood > best.acc_ood)).any()
    worst = groups.label[(groups.accuracy_none - groups[f"accuracy_{best.name}"]).idxmax()]
    assert f"It does worse on {worst!r} on the old images" in result.next_step


def test_a_label_shift_names_the_largest_move_and_rests_on_no_single_image():
    images, labels, domains = colored(3000, n_classes=4, move=0)
    labels, is_new = np.array(labels), domains == "new"
    is_rare = np.where(is_new, labels == "c0", labels == "c3")
    kept = ~is_rare | (np.arange(3000) % 60 == 0)
    kept &= is_new | (labels == "c0") | (labels == "c3") | (np.arange(3000) % 3 == 0)
    result = sn.audit(MEANS, sn.from_arrays(images[kept], labels[kept], domains[kept], ood="new"), **QUICK)
    assert "'c0' goes from" in result.verdict and "too few old test images of 'c3'" in result.verdict
    assert f"b, is {100 * result.report.b:z.1f} points" in result.verdict


def test_ten_classes_fit_and_a_phone_shows_the_whole_answer(page, tmp_path):
    sn.audit(MEANS, partly_labeled(290, n_classes=10, move=10), **QUICK).save(tmp_path / "report.html", images=True)
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto((tmp_path / "report.html").as_uri())
    box = page.locator(".note").first.bounding_box()
    assert box["y"] + box["height"] <= 640 and page.evaluate("document.documentElement.scrollWidth") <= 360
    page.set_viewport_size({"width": 700, "height": 900})
    page.emulate_media(media="print")
    assert page.evaluate("[...document.querySelectorAll('.scroll')].every((box) => box.scrollWidth <= box.clientWidth)")


def test_an_audit_keeps_the_model_as_it_was_and_leaves_a_repairs_folder_alone(tmp_path):
    task, model = partly_labeled(250), classifier()
    result, images = sn.audit(model, task, preprocess=PREPROCESS, **QUICK), task.id_test.images / 255
    before = result.classifier(images)
    model[0].weight.neg_()
    right = result.repair.model(images).argmax(dim=1) == task.id_test.labels["label"]
    assert right.float().mean() == pytest.approx(result.repair.id_accuracy) and result.classifier(images).equal(before)
    (tmp_path / "repair.json").touch()
    with pytest.raises(ValueError, match="holds a saved repair"):
        result.save(tmp_path)
