"""Models from Hugging Face, against what their own libraries give."""

import warnings

import pytest
import torch
from PIL import Image
from torch import nn

import shiftnb as sn
from benchmarks.pacs import MODELS, sample
from tests.auditing.test_audit import features_of
from tests.conftest import lacking
from tests.own_data import make, three_ways

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module", params=MODELS.values())
def model(request, real):
    real("pacs48.npz")
    try:
        return sn.load_model(request.param, device="cpu")
    except (ImportError, ValueError) as error:
        lacking(f"needs {request.param}: {error}")


@torch.no_grad()
def test_features_are_those_of_the_models_own_pipeline(model):
    import timm
    import transformers

    images = sample(1)[0][:4]
    pictures = list(map(Image.fromarray, images))
    if model.name.startswith("timm/"):
        network = timm.create_model(f"hf-hub:{model.name}", pretrained=True, num_classes=0).eval()
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
        expected = network(torch.stack(list(map(transform, pictures))))
    else:
        inputs = transformers.AutoImageProcessor.from_pretrained(model.name)(pictures, return_tensors="pt")
        expected = transformers.AutoModel.from_pretrained(model.name)(**inputs).pooler_output
    ours = model(torch.from_numpy(images).permute(0, 3, 1, 2) / 255)
    assert ((ours - expected).norm(dim=1) / expected.norm(dim=1)).max() < 0.03


def test_pacs_gives_one_report_as_arrays_a_folder_and_a_table(model, tmp_path):
    first, *others = (
        sn.audit(model, task, controls=False).to_dict() for task in three_ways(tmp_path, sample(2), "photo")
    )
    assert others == [first, first] and first["model"] == model.name and first["overall"]["acc_ood"]["value"] > 1 / 6


def test_its_layers_can_be_read_and_a_second_preprocessing_is_refused(model):
    layer = {"timm": "network.layer1", "facebook": "network.embeddings"}[model.name.partition("/")[0]]
    assert features_of(model, torch.rand(2, 3, 48, 48), layer=layer).shape in ((2, 64), (2, 384))
    with pytest.raises(ValueError, match="its own preprocessing"):
        model(torch.randn(2, 3, 48, 48))


def test_an_unknown_model_is_named():
    with pytest.raises(ValueError, match="'resnet_18' could not be loaded"):
        sn.load_model("resnet_18")


def tuned_in_timm(folder, classes):
    import timm

    network = timm.create_model("test_resnet", num_classes=len(classes))
    timm.models.save_for_hf(network, folder, model_config={"label_names": classes}, safe_serialization=True)
    return network


def tuned_in_transformers(folder, classes):
    import transformers

    size = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "image_size": 28}
    network = transformers.Dinov2ForImageClassification(
        transformers.Dinov2Config(id2label=dict(enumerate(classes)), **size)
    )
    network.save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": 28, "width": 28}).save_pretrained(folder)
    return network


@torch.no_grad()
@pytest.mark.parametrize("save", [tuned_in_timm, tuned_in_transformers])
def test_a_saved_classifier_has_its_own_head_scored_by_its_own_labels(save, tmp_path):
    images, labels, domains = make(12)
    uneven = [i for i, label in enumerate(labels) if label == "dog" or i % 2]  # so that the order shows in the score
    task = sn.from_arrays(images[uneven], [labels[i] for i in uneven], [domains[i] for i in uneven], ood="west")
    torch.manual_seed(0)
    network, model = save(tmp_path, classes := ["dog", "cat"]).eval(), sn.load_model(str(tmp_path), device="cpu")
    given = model.prepare(task.ood_test.images[:])
    logits = getattr(output := network(getattr(given, "pixel_values", given)), "logits", output)
    last = [each for each in network.modules() if isinstance(each, nn.Linear)][-1]
    assert torch.allclose(last(model(task.ood_test.images[:] / 255)), logits, atol=1e-5)
    truth = [task.class_names["label"][k] for k in task.ood_test.labels["label"]]
    right = sum(classes[k] == name for k, name in zip(logits.argmax(1), truth, strict=True)) / len(truth)
    with warnings.catch_warnings(action="ignore"):  # that this untrained head is a poor one
        audit = sn.audit(str(tmp_path), task, controls=False).to_dict()
    assert audit["n_features"] == last.in_features
    assert right != 0.5 and audit["own_head"]["acc_ood"]["value"] == pytest.approx(right)
