"""The audit, on data whose answer is known by construction."""

import json
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.metrics import balanced_accuracy_score
from torch import nn
from torchvision.models import VisionTransformer
from torchvision.ops import Permute

import shiftnb as sn
from shiftnb.auditing.controls import untrained
from shiftnb.auditing.findings import Evidence
from shiftnb.auditing.verdict import verdict
from shiftnb.cli import main
from shiftnb.metrics.intervals import Estimate
from shiftnb.metrics.report import Scores
from shiftnb.models.reader import read_model
from tests.own_data import make, write_folder

MEANS = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
QUICK = {"controls": False, "progress": False}


def features_of(model, images, **reading):
    """What shiftnb reads from a model, for floats from 0 to 1."""
    return read_model(model, (255 * images).byte(), ["a", "b"], **reading).encoder(images)


def planted(shift, n=1200, names=("a", "b"), domains=("old", "new"), **options):
    """The label is in the red channel. After the shift it stays (`none`), moves to green, is faint, or both."""
    rng = np.random.default_rng(0)
    label, is_new = rng.random(n) < 0.3, np.arange(n) % len(domains) == 1
    colors = rng.normal(128, 12, size=(n, 3))
    channel, strength = {"none": (0, 60), "moved": (1, 60), "faint": (0, 12), "both": (1, 30)}[shift]
    colors[np.arange(n), np.where(is_new, channel, 0)] += (label - 0.5) * np.where(is_new, strength, 60)
    images = (colors[:, None, None] + rng.normal(0, 3, size=(n, 6, 6, 3))).clip(0, 255).astype(np.uint8)
    return sn.from_arrays(images, np.array(names)[1 * label], np.resize(domains, n), ood=domains[1], **options)


@pytest.mark.parametrize(("shift", "kind"), [("none", "no_drop"), ("moved", "head"), ("both", "both")])
def test_the_verdict_finds_what_was_planted(shift, kind):
    result = sn.audit(MEANS, task := planted(shift), **QUICK)
    assert result.to_dict()["verdict"]["kind"] == kind
    assert result.report.to_dict() == sn.evaluate(MEANS, task).to_dict()


def test_a_harder_domain_is_not_blamed_on_the_head_and_nothing_is_promised():
    result = sn.audit(MEANS, planted("faint"), metric="balanced", **QUICK)
    assert result.to_dict()["verdict"]["kind"] == "not_head" and "may or may not" in result.verdict


@pytest.mark.parametrize("options", [{"n": 100}, {"groups": np.arange(1200) // 100}])
def test_too_little_data_gets_no_verdict(options):
    assert "too little" in sn.audit(MEANS, planted("moved", **options), **QUICK).verdict


def around(points, wobble):
    """An estimate whose draws are a point up and a point down, times `wobble`."""
    return Estimate(points / 100, (points + wobble * np.tile([-1, 1], 50)) / 100)


@pytest.mark.parametrize(
    ("kind", "b", "s", "matched", "id_head_drop"),
    [
        ("no_drop", 0, 1, 1, 30),
        ("own_head", 20, 1, 1, 1),
        ("head", 20, 1, 1, 30),
        ("head", 20, 10, 1, 0),
        ("partly_head", 10, 10, 1, 0),
        ("both", 10, 10, 10, 0),
        ("not_head", 1, 10, 10, 0),
        ("unclear", 1.5, 1.5, 1.5, 0),
    ],
)
def test_each_verdict_needs_its_intervals(kind, b, s, matched, id_head_drop):
    evidence = Evidence(
        metric="accuracy",
        chance=0.5,
        overall=Scores(around(90, 1), around(90 - b - s, -1), around(90 - s, 3)),  # ρ and s are ±2, and b is ±4
        acc_id_matched=around(90, 1),
        s_matched=around(matched, 2),
        sizes={"id_train": 900, "ood_train": 300},
        fewest_images=300,
        id_head=Scores(around(90, 1), around(90 - id_head_drop, -1), around(90 - s, 3)) if id_head_drop else None,
    )
    said = verdict(evidence)
    assert said.kind == kind and ("own head" in said.sentences[0]) == bool(id_head_drop)


def test_before_reads_what_a_transformers_head_does():
    model, images = VisionTransformer(8, 4, 1, 1, 6, 6, num_classes=2).eval(), torch.rand(5, 3, 8, 8)
    nn.init.normal_(model.heads.head.weight)
    assert torch.allclose(model.heads(features_of(model, images, layer="before:heads.head")), model(images))
    assert not torch.allclose(model.heads(features_of(model, images, layer="encoder")), model(images))


def test_a_map_with_as_many_channels_as_rows_is_not_taken_for_swins():
    model = nn.Sequential(nn.Conv2d(3, 16, 4, 4), nn.Identity())
    assert features_of(model, torch.rand(2, 3, 64, 48), layer="0").shape == (2, 16)
    swin = nn.Sequential(nn.Conv2d(3, 20, 4, 4), Permute([0, 2, 3, 1]))
    assert features_of(swin, torch.rand(2, 3, 64, 64), layer="1").shape == (2, 20)


class Large(nn.Module):
    """It has a million weights, and gives each channel's spread if it is trained, or else its mean."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(1000, 1000))

    def forward(self, images):
        return images.std((2, 3)) if self.weight[0, 0] == 1 else images.mean((2, 3))


@pytest.mark.parametrize("in_the_spread", [True, False])
def test_a_large_models_controls_read_a_sample_only_if_it_beats_them_there(in_the_spread):
    rng, label = np.random.default_rng(0), np.arange(2400) // 2 % 2
    mean, spread = (0 * label, 10 + 20 * label) if in_the_spread else (20 * label, 10 + 0 * label)
    images = rng.normal(120 + mean, spread, size=(6, 6, 3, 2400)).transpose(3, 0, 1, 2).clip(0, 255).astype(np.uint8)
    task = sn.from_arrays(images, label, np.arange(2400) % 2, ood=1)
    result = sn.audit(Large(), task, head="fixed", progress=False)
    controls = result.to_dict()["controls"]
    assert [each["sample"] for each in controls.values()] == [200 if in_the_spread else None] * 2
    assert controls["untrained"]["lead"]["value"] * (1 if in_the_spread else -1) > 0.3
    assert ("not significantly beat" in result.verdict) != in_the_spread
    assert ("with 200 labels" in str(result)) == ("with 200 labels" in result._repr_html_()) == in_the_spread


def test_a_control_that_fails_is_left_out():
    model = nn.Sequential(MEANS, nn.Linear(3, 3))
    model.lock = threading.Lock()  # which cannot be copied
    with pytest.warns(UserWarning, match="untrained control is left out"):
        result = sn.audit(model, planted("moved", 300), progress=False)
    assert result.table("controls").name.tolist() == ["pixels"]
    assert "the image itself" in (page := result._repr_html_()) and "random weights" not in page


def test_metrics_and_parts_agree_with_counting_by_hand():
    task = planted("both", domains=("old", "new", "also old"))
    results = {
        metric: sn.audit(MEANS, task, metric=metric, **QUICK) for metric in ("accuracy", "balanced", "worst_group")
    }
    said, truth = results["accuracy"].report.predictions, task.ood_test.labels["label"].numpy()
    recalls = [(said["acc_ood"][truth == k] == k).mean() for k in (0, 1)]
    balanced = results["balanced"].report  # whose heads count each class alike too
    assert balanced.acc_ood == pytest.approx(balanced_accuracy_score(truth, balanced.predictions["acc_ood"]))
    worst = results["worst_group"].report
    assert worst.acc_ood == pytest.approx(min((worst.predictions["acc_ood"][truth == k] == k).mean() for k in (0, 1)))
    classes, domains = (results["accuracy"].table(name).set_index("name") for name in ("by_class", "by_domain"))
    assert classes.acc_ood.tolist() == pytest.approx(recalls) and np.allclose(classes.rho, classes.b + classes.s)
    assert (classes.acc_ood_low < classes.acc_ood).all() and (classes.acc_ood < classes.acc_ood_high).all()
    in_old = task.id_test.labels["domain"].numpy() == task.class_names["domain"].index("old")
    assert domains.acc_id["old"] == pytest.approx(
        (said["acc_id"] == task.id_test.labels["label"].numpy())[in_old].mean()
    )
    assert domains.b["new"] == pytest.approx(results["accuracy"].report.b)


def test_each_domain_in_turn_reads_each_image_once_and_matches_single_audits():
    model, seen = nn.Sequential(MEANS), []
    model.register_forward_hook(lambda _, inputs, output: seen.append(len(output)))
    task = planted("moved", domains=("old", "new", "also old"))
    turns = sn.audit(model, task, each_domain=True, **QUICK).table("each_domain").set_index("name")
    assert 1200 <= sum(seen) < 1220
    assert turns.b.to_dict() == {
        name: sn.evaluate(MEANS, task.holding_out(name)).b for name in task.class_names["domain"]
    }


class Classifier(nn.Module):
    """Says 'b' where a normalized image is red."""

    def __init__(self):
        super().__init__()
        self.body, self.fc = MEANS, nn.Linear(3, 2)
        self.fc.load_state_dict({"weight": torch.tensor([[-1.0, 0, 0], [1, 0, 0]]), "bias": torch.zeros(2)})

    def forward(self, images):
        return self.fc(self.body(images))


def test_a_whole_classifier_is_scored_and_given_a_new_head(tmp_path):
    model, task, options = Classifier(), planted("moved"), {"preprocess": lambda images: images - 0.5, **QUICK}
    logits, result = sn.audit(model, task, layer="output", **options), sn.audit(model, task, **options)
    images, truth = task.ood_test.images[:] / 255, task.ood_test.labels["label"]
    own = (model(images - 0.5).argmax(1) == truth).double().mean().item()
    assert logits.to_dict()["own_head"]["acc_ood"]["value"] == result.to_dict()["own_head"]["acc_ood"]["value"] == own
    assert model.training and result.report.acc_ood > 0.95 > logits.report.acc_ood
    backward = sn.audit(model, task, layer="body", classes=["b", "a"], **options)
    assert backward.to_dict()["own_head"]["acc_id"]["value"] < 0.05
    result.save(tmp_path / "head.safetensors")
    model.fc = sn.load_head(tmp_path / "head.safetensors")
    for scores in (model(images - 0.5), result.classifier(images)):
        assert scores.argmax(1).tolist() == result.report.predictions["acc_ood"].tolist()
    assert model.fc.classes == ["a", "b"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer": "bodi"}, "Did you mean 'body'"),
        ({"metric": "f1"}, "Unknown metric"),
        ({"classes": ["a", "c"]}, "Check 'b'"),
        ({"layer": "body", "classes": ["a", "b", "c"]}, "lists 3 outputs"),
        ({"preprocess": 3}, "must be a function"),
        ({"layer": "body", "preprocess": lambda images: images * torch.nan}, "id_train's features are NaN"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        sn.audit(Classifier(), planted("none", 200), **options)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this torch has no TorchScript compiler")
def test_a_scripted_model_gives_the_figures_of_its_module():
    task, body = planted("moved", 400), nn.Sequential(nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3), MEANS).eval()
    assert sn.audit(torch.jit.script(body), task, progress=False).report.b == sn.evaluate(body, task).b


def test_half_precision_and_single_logit_models():
    task, body = planted("moved", 400), nn.Sequential(nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3), MEANS).eval()
    half = sn.audit(body.half(), task, preprocess=lambda images: images - torch.full((3, 1, 1), 0.5), **QUICK)
    assert half.classifier(torch.rand(2, 3, 6, 6)).shape == (2, 2)
    single = nn.Sequential(MEANS, nn.Linear(3, 1))
    single[1].load_state_dict({"weight": torch.tensor([[9.0, 0, 0]]), "bias": torch.tensor([-4.5])})
    assert sn.audit(single, task, **QUICK).to_dict()["own_head"]["acc_id"]["value"] > 0.9
    assert sn.audit(single, task, layer="0", **QUICK).to_dict()["own_head"]["acc_id"]["value"] > 0.9


def test_the_untrained_control_keeps_nothing_of_a_transformer():
    models = [nn.Sequential(nn.TransformerEncoderLayer(8, 2, 8), nn.BatchNorm1d(8)) for _ in range(2)]
    for value in models[0].state_dict().values():
        value += 1
    one, other = (untrained(model, 0).state_dict() for model in models)
    assert all(torch.equal(one[name], other[name]) for name in one) and models[0][1].running_mean.sum() == 8


def test_a_task_with_folds_and_regions_can_be_audited(wilds_root):
    task = sn.fmow(root=wilds_root)
    result = sn.audit(MEANS, task, **QUICK)
    assert result.report.to_dict() == sn.evaluate(MEANS, task).to_dict()
    json.dumps(result.to_dict(), allow_nan=False)


def test_names_stay_text_in_the_report(tmp_path, page):
    names, domains = ("<b>x</b>", "$5 {{ 7 }} $"), ("<script>1</script>", "=1+1 $_$")
    result = sn.audit(MEANS, task := planted("moved", 300, names, domains), each_domain=True, progress=False)
    result.save(tmp_path / "audit")
    assert json.loads((tmp_path / "audit/audit.json").read_text()) == result.to_dict()
    assert result.table("controls").name.tolist() == ["pixels"] and "not significantly beat" in result.verdict
    page.goto((tmp_path / "audit/report.html").as_uri())
    assert all(name in page.inner_text("body") for name in (*names, *domains)) and not page.locator("script").count()
    assert sn.plot_task(task).png()  # matplotlib would refuse these as formulas


def test_a_released_head_still_opens(tmp_path):
    file = Path(__file__).parents[1] / "released/heads/format_1.safetensors"
    head = sn.load_head(file)
    assert head.classes == ["a", "b"] and head(torch.tensor([[0.5, 0.3, 0.5], [0.5, 0.7, 0.5]])).argmax(1).tolist() == [
        0,
        1,
    ]
    (tmp_path / "cut.safetensors").write_bytes(file.read_bytes()[:-4])
    with pytest.raises(ValueError, match="damaged"):
        sn.load_head(tmp_path / "cut.safetensors")


def test_the_command_audits_a_folder(tmp_path, capsys):
    write_folder(tmp_path / "data", *make())
    (tmp_path / "its_layers.py").write_text("from torch import nn\nLAYERS = nn.AvgPool2d(6), nn.Flatten()")
    (tmp_path / "mine.py").write_text("from its_layers import LAYERS, nn\ndef make(): return nn.Sequential(*LAYERS)")
    command = ["audit", str(tmp_path / "data"), "--ood", "west", "--model", f"{tmp_path / 'mine.py'}:make", "--out"]
    assert main([*command, str(tmp_path / "out.pdf")]) == 2 and ".html" in capsys.readouterr().err
    assert main([*command, str(tmp_path / "out.json"), "--metric", "balanced"]) == 0
    saved = json.loads((tmp_path / "out.json").read_text())
    assert saved["metric"] == "balanced" and saved["verdict"]["headline"] in (printed := capsys.readouterr().out)
    assert all(f"\n{name} " in printed for name in ("cat", "dog", "north", "west"))
    (tmp_path / "data/west/cat/broken.png").write_text("")
    assert main([*command[:-2], f"{tmp_path / 'mine.py'}:mak"]) == 2  # and before any image is opened
    assert "Did you mean 'make'" in capsys.readouterr().err
