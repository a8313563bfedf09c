"""Files that could be read as something that they do not mean, and leaks. None of them passes in silence."""

import shutil
import warnings
from functools import partial

import numpy as np
import pytest
from PIL import Image, ImageFile

import shiftnb as sn
from shiftnb.io.decoding import open_image
from tests.own_data import make, write_folder

RNG = np.random.default_rng(0)
BRIEF = {"steps": 2, "progress": False}


@pytest.fixture
def folder(tmp_path):
    write_folder(tmp_path / "data", *make())
    return tmp_path / "data"


@pytest.fixture
def table(folder):
    """Writes the folder's table, with columns changed or added by a function of each row's number."""

    def write(**columns):
        files = sorted(path.relative_to(folder) for path in folder.rglob("*.png"))
        rows = [{"path": path, "label": path.parts[1], "domain": path.parts[0]} for path in files]
        rows = [row | {name: cell(i, row) for name, cell in columns.items()} for i, row in enumerate(rows)]
        (folder / "t.csv").write_text(
            "\n".join(",".join(map(str, each)) for each in [rows[0], *map(dict.values, rows)])
        )
        return folder / "t.csv"

    return write


def quietly(read, *arguments, **options):
    with warnings.catch_warnings(action="error"):
        return read(*arguments, progress=False, **options)


@pytest.mark.parametrize("name", ["patient_id", "Subject", "lesion", "患者"])
def test_a_column_that_could_be_the_groups_is_named(table, name):
    path = table(**{name: lambda i, _: i // 2, "note": lambda i, _: f"n{i}", "flag": lambda i, _: i % 2})
    with pytest.raises(ValueError, match=f"'{name.lower()}' .* looks like a group"):
        sn.from_table(path, ood="west", progress=False)
    assert quietly(sn.from_table, path, ood="west", columns={"group": name.lower()}).id_train.groups is not None
    assert quietly(sn.from_table, path, ood="west", columns={"group": None}).id_train.groups is None


def test_a_column_that_could_be_the_splits_is_named(table):
    with pytest.raises(ValueError, match=r"'set' .* looks like a split"):
        sn.from_table(table(set=lambda i, _: ("Train", "Test")[i % 2]), ood="west", progress=False)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1", "1.0"),
        ("Cat", "cat"),
        ("ｃａｔ", "cat"),
        ("cat\u200b", "cat"),
        ("wild cat", "wild_cat"),
        ("b-cell", "b cell"),
    ],
)
def test_two_spellings_of_a_label_are_named(table, one, other):
    path = table(label=lambda i, row: (one, other)[i % 2] if row["label"] == "cat" else "dog")
    with pytest.raises(ValueError, match=r"look alike.*spelling="):
        sn.from_table(path, ood="west", progress=False)
    for spelling, count in (("merge", 2), ("exact", 3)):
        assert len(quietly(sn.from_table, path, ood="west", spelling=spelling).class_names["label"]) == count


def test_labels_that_differ_in_a_sign_are_two(table):
    path = table(label=lambda i, row: {"cat": "A+", "dog": "A-"}[row["label"]])
    assert quietly(sn.from_table, path, ood="west").class_names["label"] == ("A+", "A-")


@pytest.mark.parametrize("written", ["2", "2.0"])
@pytest.mark.parametrize("given", [2, 2.0, "2", "2.0"])
def test_a_whole_number_names_its_domain_and_its_split_with_or_without_a_point(table, written, given):
    path = table(domain=lambda i, row: written if row["domain"] == "west" else 1)
    assert quietly(sn.from_table, path, ood=given).ood == [written]
    path, splits = table(split=lambda i, _: (0, 1, written)[i % 3]), {"id_train": 0, "ood_train": 1, "ood_test": given}
    assert len(quietly(sn.from_table, path, splits=splits).ood_test) == len(make()[1]) // 3


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_cut_file_is_refused_whatever_another_library_has_told_pillow(folder, monkeypatch, suffix):
    cut = folder / f"west/cat/cut{suffix}"
    Image.fromarray(RNG.integers(256, size=(64, 64, 3), dtype=np.uint8)).save(cut)
    cut.write_bytes(cut.read_bytes()[:-900])
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    with pytest.raises(ValueError, match=cut.name):
        sn.from_folder(folder, ood="west", progress=False)
    assert ImageFile.LOAD_TRUNCATED_IMAGES


@pytest.mark.parametrize("suffix", [".tif", ".png"])
def test_a_fourth_band_is_not_taken_for_transparency(folder, suffix):
    Image.fromarray(RNG.integers(20, 200, size=(6, 6, 4), dtype=np.uint8)).save(folder / f"west/cat/field{suffix}")
    with pytest.raises(ValueError, match=f"field{suffix}.*infrared"):
        sn.from_folder(folder, ood="west", progress=False)


def deep(bits):
    return Image.fromarray(RNG.integers(2**bits, size=(6, 6), dtype=np.uint16))


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda stem: deep(12).save(f"{stem}.png"), "bits=12"),
        (lambda stem: deep(14).save(f"{stem}.tif"), "bits="),
        (lambda stem: deep(16).save(f"{stem}.tif", save_all=True, append_images=[deep(16)]), "(pages|frames)"),
        (lambda stem: Image.new("RGBX", (6, 6), (90, 90, 90, 7)).save(f"{stem}.tif"), "band"),
    ],
)
def test_one_file_that_is_read_in_part_is_named(folder, save, message):
    deep(16).save(folder / "west/cat/whole.tif")
    quietly(sn.from_folder, folder, ood="west")
    save(folder / "west/cat/odd")
    with pytest.raises(ValueError, match=f"odd.*{message}"):
        sn.from_folder(folder, ood="west", progress=False)


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_a_depth_is_asked_for_and_then_makes_no_shift(bits):
    images, labels, domains = make()
    mixed = np.where(np.array(domains) == "west", 2 ** (bits - 8), 257).astype(np.uint16)[:, None, None, None] * images
    with pytest.raises(ValueError, match="bits="):
        sn.from_arrays(mixed, labels, domains, ood="west")
    read = sn.from_arrays(mixed, labels, domains, ood="west", bits={"west": bits})
    values = [
        each.whole.images[:].float().mean() for each in (read, sn.from_arrays(images, labels, domains, ood="west"))
    ]
    assert abs(values[0] - values[1]) < 0.5


@pytest.mark.filterwarnings("ignore:.*collapsed")
def test_a_run_knows_its_training_images_in_any_task_and_after_saving(folder, tmp_path):
    first = sn.from_folder(folder, ood="west", progress=False)
    run = sn.train(first, "ae", **BRIEF)
    run.save(tmp_path / "run.safetensors")
    others = first.holding_out("north"), sn.from_folder(folder, ood="north", name="renamed", seed=3, progress=False)
    for model in (run, sn.train(first, "ae", **BRIEF), sn.load_run(tmp_path / "run.safetensors")):
        with warnings.catch_warnings(action="error"):
            sn.evaluate(model, first)
        for task in others:
            for call in (sn.evaluate, sn.audit, lambda *both: sn.repair(*both, "none")):
                with pytest.raises(ValueError, match="trained on"):
                    call(model, task)
        with pytest.raises(ValueError, match="trained on"):
            sn.audit(model, first, each_domain=True, progress=False)


@pytest.mark.parametrize("seed", range(12))
def test_a_pairing_that_leaves_one_domain_nearly_everything_is_warned_of(seed, recwarn):
    rng = np.random.default_rng(seed)
    shares = [rng.dirichlet(np.full(rng.integers(2, 6), 0.7)) + 0.004 for _ in range(2)]
    domains, labels = (rng.choice(len(each), 30_000, p=each / each.sum()) for each in shares)
    largest = np.bincount(domains[sn.controllable_subset(domains, labels, 1.0)])
    assert largest.max() <= 0.9 * largest.sum() or "too uneven" in str(recwarn.pop().message)


@pytest.mark.parametrize("name", ["west/cat/stain.tif", "west/cat/marked.png", "south.zip"])
def test_a_sparse_band_a_marker_and_an_archive_are_each_named(folder, name):
    stained, marked = RNG.integers(256, size=(6, 6, 4), dtype=np.uint8), np.array(deep(12))
    stained[1:, :, 3], marked[0, 0] = 0, 65_535
    if name.endswith("zip"):
        shutil.make_archive(folder / "south", "zip", folder / "west")
    else:
        Image.fromarray(stained if "stain" in name else marked).save(folder / name)
    with (pytest.warns if name.endswith("zip") else partial(pytest.raises, ValueError))(match=name.split("/")[-1]):
        sn.from_folder(folder, ood="west", progress=False)


def test_a_tiff_in_which_white_is_zero_is_no_negative_at_16_bits(tmp_path):
    for name, top, kind in (("8.tif", 255, np.uint8), ("16.tif", 65_535, np.uint16)):
        Image.fromarray(np.array([[0, top]], dtype=kind)).save(path := tmp_path / name)
        path.write_bytes(path.read_bytes().replace(b"\6\1\3\0\1\0\0\0\1\0", b"\6\1\3\0\1\0\0\0\0\0"))  # tag 262
        assert np.asarray(open_image(path))[0, :, 0].tolist() == [255, 0]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"group": lambda i, _: f"{i // 2:0{1 + 3 * (i % 2)}}"}, "look alike"),
        ({"group": lambda i, _: i if i % 9 else "NA"}, "'NA'.*a gap or an error"),
        ({"label": lambda i, row: row["label"] if i % 3 else "#N/A"}, "'#N/A'.*a gap or an error"),
        ({"domain": lambda i, row: row["domain"] if i % 9 else "nan"}, "'nan'.*a gap or an error"),
        ({"patient_id": lambda i, _: max(i, 1)}, "'patient_id'"),
        ({"is_train": lambda i, _: i % 2}, "'is_train'.*split"),
    ],
)
def test_other_ways_for_a_table_to_leak_are_named(table, columns, message):
    with pytest.raises(ValueError, match=message):
        sn.from_table(table(**columns), ood="west", progress=False)
