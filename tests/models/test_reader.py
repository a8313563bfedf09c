"""Models as people pass them: the features are the model's own, or there is a refusal that says why."""

from collections import OrderedDict, namedtuple
from copy import deepcopy
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn
from torchvision.models import SwinTransformer
from torchvision.transforms import v2

import shiftnb as sn
from shiftnb.models.reader import read_model
from tests.auditing.test_audit import MEANS, QUICK, Classifier, features_of, planted

TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
TINY |= {"image_size": 16, "patch_size": 4}


class Then(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


@pytest.fixture(scope="module")
def task():
    return planted("moved", 400)


@pytest.fixture
def body():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 5, 1), nn.BatchNorm2d(5), nn.Dropout(), MEANS).eval()


@pytest.fixture
def transformers():
    return pytest.importorskip("transformers")


LAYOUTS = {
    "channels first": lambda x: x,
    "channels last": lambda x: x.permute(0, 2, 3, 1),
    "tokens": lambda x: x.flatten(2).transpose(1, 2),
    "tokens last": lambda x: x.flatten(2),
    "tokens first": lambda x: x.flatten(2).permute(2, 0, 1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("size", [(4, 4), (1, 2), (4, 6), (6, 3), (5, 7), (7, 5)])
def test_each_layout_is_averaged_over_its_positions(layout, size):
    model, images = nn.Sequential(nn.Conv2d(3, 5, 1), Then(LAYOUTS[layout])), torch.rand(35, 3, *size)
    for count in (1, 2, 35):  # so that a batch has as many images as there are tokens
        features = read_model(model, (255 * images).byte(), ["a", "b"], layer="1").encoder(images[:count])
        assert torch.allclose(features, model[0](images[:count]).mean((2, 3)), atol=1e-6)


def test_swins_map_is_read_at_any_proportions_and_a_cube_is_refused():
    swin = SwinTransformer([2, 2], 8, [2], [1], [2, 2]).eval()
    images = torch.rand(3, 3, 12, 16)
    assert torch.allclose(swin.head(features_of(swin, images, layer="norm")), swin(images), atol=1e-5)
    with pytest.raises(ValueError, match="channels first or last"):
        features_of(swin, torch.rand(3, 3, 16, 16), layer="norm")


@pytest.mark.parametrize(
    ("model", "preprocess", "message"),
    [
        (nn.Sequential(nn.BatchNorm2d(3, track_running_stats=False), MEANS), None, "rest of its batch"),
        (MEANS, lambda x: (x - x.mean()) / x.std(), "rest of its batch"),
        (nn.Sequential(Then(lambda x: nn.functional.dropout(x, 0.5)), MEANS), None, "on chance"),
        (MEANS, v2.ColorJitter(0.5), "on chance"),
        (MEANS, lambda x: (x / 255 - 0.45) / 0.22, "divide by 255"),
    ],
)
def test_features_that_are_not_the_images_own_are_refused(task, model, preprocess, message):
    for call in (sn.audit, sn.evaluate, partial(sn.repair, method="none"), sn.plot_attribution):
        with pytest.raises(ValueError, match=message):
            call(model, task, preprocess=preprocess)
    with pytest.raises(ValueError, match=message):
        sn.compare({"mine": model}, task, preprocess=preprocess)


Pair = namedtuple("Pair", ["embedding", "scores"])


class Returning(Classifier):
    def __init__(self, pack):
        super().__init__()
        self.pack = pack

    def forward(self, images):
        return self.pack(features := self.body(images) - 0.5, self.fc(features))


@pytest.mark.parametrize("layer", [None, "before:fc"])
@pytest.mark.parametrize(
    "pack",
    [
        lambda features, logits: (features, logits),
        Pair,
        lambda features, logits: {"features": features, "aux": -logits, "logits": logits},
        lambda features, logits: [features, {"loss": logits.mean(), "out": logits[:, 1]}],
    ],
)
def test_own_answers_are_found_in_any_output(task, pack, layer):
    expected = sn.audit(Returning(lambda _, logits: logits), task, layer="before:fc", **QUICK).to_dict()
    found = sn.audit(Returning(pack), task, layer=layer, **QUICK).to_dict()
    assert found["own_head"] == expected["own_head"] and found["own_head"]["rho"]["value"] > 0.3
    assert found["overall"] == expected["overall"] and not found["cautions"]


@pytest.mark.parametrize("classes", [["b", "a"], ["b", "other", "a"]])
def test_the_new_head_has_the_models_outputs_in_their_order(task, classes, tmp_path):
    model = nn.Sequential(MEANS, nn.Linear(3, len(classes)))
    model[1].weight.data[:], model[1].bias.data[:] = 0, 0.5
    model[1].weight.data[0, 0], model[1].bias.data[0], model[1].bias.data[-1] = 1, 0, 0.501
    result = sn.audit(model, task, layer="before:1", classes=classes, **QUICK)
    result.save(tmp_path)
    for model[1] in (result.head, sn.load_head(tmp_path / "head.safetensors")):
        answers = np.array(classes)[model(task.ood_test.images / 255).argmax(1)]
        assert model[1].classes == classes
        assert answers.tolist() == np.array(["a", "b"])[result.report.predictions["acc_ood"]].tolist()


def exported(body):
    shapes = ({0: torch.export.Dim("n")},)
    return torch.export.export(body, (torch.rand(4, 3, 6, 6),), dynamic_shapes=shapes)


def compiled(body):
    model = torch.compile(body, backend="eager")
    model(torch.rand(2, 3, 6, 6))
    return model


def normed(norm):
    return lambda body: nn.Sequential(norm(body[0]), *body[1:])


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("convert", "layer"),
    [
        (exported, None),
        (lambda body: exported(body).module(), None),
        (compiled, "1"),
        (compiled, "_orig_mod.1"),
        (normed(nn.utils.weight_norm), None),
        (normed(nn.utils.parametrizations.weight_norm), "1"),
        (lambda body: body.bfloat16(), None),
        (lambda body: body.double(), None),
    ],
)
def test_a_converted_model_gives_the_figures_of_its_module(task, body, convert, layer):
    expected, result = sn.evaluate(body, task), sn.audit(convert(body), task, layer=layer, progress=False)
    assert result.report.to_dict() == pytest.approx(expected.to_dict(), abs=0.021) and not result.to_dict()["cautions"]
    assert list(result.table("controls").name) == ["untrained", "pixels"]
    answers = result.classifier(task.ood_test.images / 255).argmax(1).numpy()
    assert (answers == result.report.predictions["acc_ood"]).mean() > 0.95


def test_a_fixed_size_is_refused_with_its_remedy(task, body):
    timm = pytest.importorskip("timm")
    vit = timm.models.VisionTransformer(8, 4, embed_dim=8, depth=1, num_heads=1, num_classes=0)
    for model in (vit, torch.export.export(body, (torch.rand(2, 3, 6, 6),))):
        with pytest.raises(ValueError, match=r"resize in preprocess=.*dynamic batch size"):
            sn.audit(model, task, **QUICK)
    assert sn.audit(vit, task, preprocess=v2.Resize(8), **QUICK).to_dict()["n_features"] == 8


class Adapter(nn.Linear):
    """Merges its update into its weight for evaluation, as loralib's layers do, and counts its calls."""

    def __init__(self):
        super().__init__(3, 4)
        self.update, self.merged = nn.Parameter(100 * torch.randn(4, 3)), False
        self.register_buffer("calls", torch.zeros(()))

    def train(self, mode=True):
        self.weight.data += (self.merged - (not mode)) * -self.update.data
        self.merged = not mode
        return super().train(mode)

    def forward(self, x):
        self.calls = self.calls + 1
        return super().forward(x) + (0 if self.merged else x @ self.update.T)


def test_a_model_that_changes_itself_is_put_back(task):
    model = nn.Sequential(MEANS, Adapter())
    before = deepcopy(model.state_dict())
    assert sn.audit(model, task, progress=False).report.acc_ood > 0.9
    assert all(torch.equal(before[name], each) for name, each in model.state_dict().items())
    assert model[1].training and not model[1].merged


def saved(folder, transformers, model, **processing):
    model.save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": 16, "width": 16}, **processing).save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize("rescales", [True, False])
def test_a_saved_masked_autoencoder_reads_the_whole_image(task, transformers, tmp_path, rescales):
    masked = transformers.ViTMAEModel(transformers.ViTMAEConfig(**TINY)).eval()
    with pytest.raises(ValueError, match="mask_ratio=0"):
        sn.audit(masked, task, preprocess=v2.Resize(16), **QUICK)
    loaded = sn.load_model(saved(tmp_path, transformers, masked, do_rescale=rescales), device="cpu")
    masked.config.mask_ratio, images = 0.0, torch.randint(256, (3, 3, 16, 16)) / 255
    assert torch.allclose(loaded(images), masked(2 * images - 1).last_hidden_state[:, 0], atol=1e-4)


def test_a_transformer_with_no_class_token_gives_the_mean_of_its_tokens(transformers, tmp_path):
    network, images = (
        transformers.IJepaModel(transformers.IJepaConfig(**TINY)).eval(),
        torch.randint(256, (3, 3, 16, 16)) / 255,
    )
    loaded = sn.load_model(saved(tmp_path, transformers, network), device="cpu")
    assert torch.allclose(loaded(images), network(2 * images - 1).last_hidden_state.mean(1), atol=1e-4)


def test_a_folder_that_lacks_weights_or_preprocessing_is_refused(transformers, tmp_path):
    transformers.ViTModel(transformers.ViTConfig(**TINY)).save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="image processor"):
        sn.load_model(str(tmp_path))
    transformers.ViTImageProcessor().save_pretrained(tmp_path)
    transformers.ViTConfig(**TINY | {"num_hidden_layers": 2}).save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="lacks 16 of the network's weights"):
        sn.load_model(str(tmp_path))


def test_a_processor_serves_as_preprocess_unless_it_rescales_again(task, transformers):
    processor = transformers.ViTImageProcessor(size={"height": 16, "width": 16})
    model = transformers.ViTModel(transformers.ViTConfig(**TINY))
    with pytest.raises(ValueError, match="do_rescale=False"):
        sn.audit(model, task, preprocess=lambda x: processor(x, return_tensors="pt"), **QUICK)
    result = sn.audit(model, task, preprocess=lambda x: processor(x, return_tensors="pt", do_rescale=False), **QUICK)
    assert result.report.acc_id > 0.9


def test_of_several_maps_none_is_picked_in_silence(task):
    pyramid = Then(lambda x: [x, nn.functional.avg_pool2d(x, 2)])
    with pytest.raises(ValueError, match=r"2 maps of different sizes. Name the one to read with layer=.$"):
        sn.audit(pyramid, task, **QUICK)


@pytest.mark.filterwarnings("ignore:.*outputs")
def test_a_classifier_that_ends_in_a_softmax_is_read_before_its_last_layer(task):
    model = nn.Sequential(OrderedDict(body=MEANS, fc=nn.Linear(3, 10), out=nn.Softmax(dim=1)))
    assert sn.audit(model, task, **QUICK).report.to_dict() == sn.evaluate(MEANS, task).to_dict()


def test_a_saved_classifier_with_two_heads_has_its_own_answers_scored(task, transformers, tmp_path):
    network = transformers.DeiTForImageClassificationWithTeacher(transformers.DeiTConfig(**TINY))
    found = sn.audit(saved(tmp_path, transformers, network), task, **QUICK).to_dict()
    assert found["n_features"] == 16 and found["own_head"]
