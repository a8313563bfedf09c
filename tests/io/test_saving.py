"""A save replaces only a result of its own kind, whole or not at all, and holds no private image."""

import errno
import re
import sys
from pathlib import Path

import pytest
from torch import nn

import shiftnb as sn
from shiftnb.cli import main
from tests.own_data import make, write_folder, write_table
from tests.samples import dots


@pytest.fixture(scope="module")
def result():
    return sn.audit(nn.Flatten(), dots(each=30), controls=False, progress=False)


@pytest.fixture
def command(tmp_path):
    table = write_table(tmp_path / "scans.csv", write_folder(tmp_path, *make()))
    (tmp_path / "m.py").write_text("from torch.nn import Flatten\nmodel = Flatten()")
    return ["audit", str(table), "--ood", "west", "--model", f"{tmp_path / 'm.py'}:model", "--no-controls", "--out"]


@pytest.fixture
def full_disk(monkeypatch):
    """Gives a function after whose call the second file that is written fails."""
    calls, write = [], Path.write_bytes

    def failing(path, content):
        calls.append(write(path, content[:10]))
        if len(calls) > 1:
            raise OSError(errno.ENOSPC, "No space left on device")

    return lambda: monkeypatch.setattr(Path, "write_bytes", failing)


@pytest.mark.parametrize("name", ["notes.html", "config.json", "labels.csv", "model.safetensors"])
def test_another_kind_of_file_is_never_replaced(result, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises((ValueError, FileExistsError), match=name):
        result.save(tmp_path / name)
    assert (tmp_path / name).read_text() == "mine"


def test_the_command_keeps_its_own_input(command, tmp_path):
    before = (tmp_path / "scans.csv").read_bytes()
    assert main([*command, command[1]]) == 2 and (tmp_path / "scans.csv").read_bytes() == before


def test_a_full_disk_leaves_the_earlier_audit_and_the_verdict(result, command, full_disk, tmp_path, capsys):
    result.save(out := tmp_path / "out")
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    full_disk()
    assert main([*command, str(out)]) != 0 and "rho" in capsys.readouterr().out
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before


def test_a_damaged_head_is_refused(result, tmp_path):
    result.save(file := tmp_path / "head.safetensors")
    file.write_bytes(file.read_bytes()[:-40] + bytes(40))
    with pytest.raises(ValueError, match="damaged"):
        sn.load_head(file)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such modes")
def test_a_private_file_stays_private(result, tmp_path):
    result.save(file := tmp_path / "audit.json")
    file.chmod(0o600)
    result.save(file)
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_saved_explorer_has_the_users_images_only_if_asked(tmp_path, no_background):
    explorer = sn.explore({"mine": nn.Flatten()}, dots(each=30), progress=False)
    explorer.save(tmp_path / "default.html")
    explorer.save(tmp_path / "asked.html", images=True)
    default, asked = ((tmp_path / f"{name}.html").read_text(encoding="utf-8") for name in ("default", "asked"))
    assert [bool(re.search(r"data:image/\w+;base64,[\w+/]{20}", page)) for page in (default, asked)] == [False, True]
