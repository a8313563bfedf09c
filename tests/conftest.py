import os
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch

import shiftnb as sn
from benchmarks import browsers
from shiftnb.datasets.cdsprites import sprite_task
from shiftnb.io.folders import data_folder
from tests import wilds_layouts


def lacking(reason):
    """Skip for a user. In CI nothing may be missing."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests that need real data or a browser are skipped by `make test`, and run by `make integration`."""
    if config.option.markexpr.startswith("integration"):
        for item in items:
            if {"real", "chromium"} & set(item.fixturenames):
                item.add_marker("integration")


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Two threads crawl when anything else takes a core."""
    torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("SHIFTNB_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def real():
    """Gives the path of a real data file."""

    def find(name) -> Path:
        if not (data_folder() / name).exists():
            lacking(f"needs the real {name} under SHIFTNB_DATA, and `make integration`")
        return data_folder() / name

    return find


@pytest.fixture(scope="session")
def mnist_cifar_root(real):
    real("MNIST/raw")
    return real("cifar10.npz").parent


@pytest.fixture(scope="session")
def chromium():
    return browsers.find_chromium() or lacking("needs Chromium on PATH, and `make integration`")


@pytest.fixture
def page(chromium):
    """A browser tab. A script error, or a request to anything but a file or this machine, fails the test."""
    with browsers.tab() as (page, faults):
        yield page
    assert faults == []


@pytest.fixture
def no_background(monkeypatch):
    """The explorer starts no process for UMAP, so its points stay PCA's."""
    monkeypatch.setattr("shiftnb.views.explorer.Background", Mock())


@pytest.fixture(scope="session")
def sprites():
    return sn.cdsprites()


@pytest.fixture(scope="session")
def small():
    """CdSprites with few images, for tests of mechanics."""
    return sprite_task((288, 90, 180, 180, 90), 1.0, 0.0, "classroom", 0)


@pytest.fixture(scope="session")
def wilds_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("wilds")
    wilds_layouts.write_camelyon17(root)
    wilds_layouts.write_fmow(root)
    return root
