"""Models from Hugging Face, against what their own libraries give."""

import pytest
import torch
from PIL import Image

import shiftnb as sn
from benchmarks.pacs import MODELS, sample
from shiftnb.evaluation.tap import Tap

from .conftest import lacking
from .own_data import three_ways

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module", params=MODELS)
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
    found = model(torch.from_numpy(images).permute(0, 3, 1, 2) / 255)
    assert ((found - expected).norm(dim=1) / expected.norm(dim=1)).max() < 0.03


def test_pacs_gives_one_report_as_arrays_a_folder_and_a_table(model, tmp_path):
    first, *others = (
        sn.audit(model, task, controls=False).to_dict() for task in three_ways(tmp_path, sample(2), "photo")
    )
    assert others == [first, first] and first["model"] == model.name and first["overall"]["acc_ood"]["value"] > 1 / 6


def test_its_layers_can_be_read_and_a_second_preprocessing_is_refused(model):
    layer = {"timm": "network.layer1", "facebook": "network.embeddings"}[model.name.partition("/")[0]]
    assert Tap(model, layer=layer)(torch.rand(2, 3, 48, 48)).shape in ((2, 64), (2, 384))
    with pytest.raises(ValueError, match="its own preprocessing"):
        model(torch.randn(2, 3, 48, 48))


def test_an_unknown_model_is_named():
    with pytest.raises(ValueError, match="'resnet_18' could not be loaded"):
        sn.load_model("resnet_18")
