"""Where a classifier's features are, which output is which class, and that every entry point agrees."""

import pytest
import torch
from torch import nn

import shiftnb as sn
from tests.samples import dot_reader, dots

QUIET = {"progress": False}


def test_every_entry_point_reads_a_classifier_before_its_last_layer():
    model, task = dot_reader([0, 1]), dots(moved=True)
    audit, table = sn.audit(model, task, controls=False, **QUIET), sn.compare({"mine": model}, task, **QUIET)
    figures = [sn.evaluate(model, task).acc_ood, audit.report.acc_ood, table.ood_accuracy[1]]
    assert set(figures) == {sn.repair(model, task, "ood_head", **QUIET).ood_accuracy} == {1}
    assert sn.evaluate(model, task, layer="output").acc_ood < 0.75


def test_a_pooled_output_is_preferred_to_the_mean_of_the_tokens():
    class Tokens(nn.Module):
        def forward(self, images):
            tokens = images.flatten(2).transpose(1, 2)
            return {"last_hidden_state": tokens, "pooler_output": tokens[:, 1]}

    assert sn.evaluate(Tokens(), dots()).acc_id == 1


@pytest.mark.filterwarnings("ignore:By its answers")
@pytest.mark.parametrize("places", [sorted(range(12), key=str), [2, 0, 1], [1, 0]])
def test_outputs_in_another_order_are_scored_and_replaced_in_that_order(places):
    model, task = dot_reader(places), dots([str(each) for each in range(len(places))], each=45)
    images = task.ood_test.images[:] / 255
    before = model(images).argmax(1)
    assert sn.repair(model, task, "none", **QUIET).id_accuracy == 1
    model.fc = sn.audit(model, task, controls=False, **QUIET).head
    assert torch.equal(model(images).argmax(1), before)


@pytest.mark.filterwarnings("ignore:By its answers")
@pytest.mark.parametrize("place", [0, 1])
def test_a_single_output_may_stand_for_either_class(place):
    assert sn.repair(dot_reader([place]), dots(), "none", **QUIET).ood_accuracy == 1


def test_declared_names_count_whatever_their_case_and_even_if_the_model_is_wrong():
    model = dot_reader([1, 0])
    for names, accuracy in ((["Dog", "Cat"], 1), (["CAT", "DOG"], 0)):
        model.classes = names
        assert sn.repair(model, dots(), "none", **QUIET).ood_accuracy == accuracy


def test_an_answer_among_spare_outputs_is_wrong_in_every_table():
    model, task, given = dot_reader([0, 1, 1]), dots(), {"classes": ["cat", "dog", "wolf"], **QUIET}
    model.fc.bias.data[2] += 1
    own = sn.audit(model, task, controls=False, **given).to_dict()["own_head"]["acc_ood"]["value"]
    assert own == sn.compare({"mine": model}, task, **given).ood_accuracy[0] == pytest.approx(0.5, abs=0.04)


def test_a_model_of_variable_resolution_is_read(tmp_path):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.Siglip2VisionConfig(patch_size=2, num_patches=9, **sizes)
    transformers.Siglip2VisionModel(config).save_pretrained(tmp_path)
    transformers.Siglip2ImageProcessor(patch_size=2, max_num_patches=9).save_pretrained(tmp_path)
    assert sn.audit(tmp_path, dots(each=30), controls=False, **QUIET).to_dict()["n_features"] == 16
