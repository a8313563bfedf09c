"""Downloads, against a server on this machine that fails as real ones do."""

import gzip
import hashlib
import io
import shutil
import stat
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
import torchvision

import shiftnb as sn
from shiftnb.io import downloads, small_datasets, wilds
from tests.datasets.test_mnist_cifar import FakeCifar, write_mnist

CONTENT = np.random.default_rng(0).bytes(600_000)


def md5(content):
    return hashlib.md5(content).hexdigest()


class Handler(BaseHTTPRequestHandler):
    """Serves `files`, after failing in each of the ways in `faults`, one for each request."""

    def do_GET(self):
        server, start = self.server, int(self.headers.get("Range", "0").removeprefix("bytes=").rstrip("-"))
        fault = server.faults.pop(0) if server.faults else None
        server.asked.append((self.path, start))
        content = server.files.get(self.path)
        if "blob" in self.path and "Range" in self.headers:  # as CodaLab does
            return self.send_error(400)
        if content is None or fault == "error":
            return self.send_error(404 if content is None else 500)
        body = {"page": b"<html>Log in</html>", "no ranges": content, "garbled": content[start:][::-1]}.get(
            fault, content[start:]
        )
        self.send_response(200 if fault in ("page", "no ranges") or not start else 206)
        self.send_header("Content-Type", "text/html" if fault == "page" else "application/gzip")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault in ("cut", "stall") else body)
        if fault == "stall":
            server.closing.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(downloads, "STALL_SECONDS", 1)
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.asked, server.closing = {"/file": CONTENT}, [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.mark.parametrize(
    "faults", [["cut"], ["stall"], ["error"], ["page"], ["garbled"], ["cut", "page"], ["cut", "no ranges"]], ids=str
)
def test_a_failed_try_is_followed_by_one_that_goes_on_from_there(server, tmp_path, faults):
    server.faults += faults
    path = downloads.fetch(tmp_path / "file", [f"{server.url}/file"], f"md5:{md5(CONTENT)}")
    assert path.read_bytes() == CONTENT and not downloads.part_of(path).exists()
    assert not server.faults and (server.asked[-1][1] > 200_000) == (faults[0] in ("cut", "stall"))
    (tmp_path / "plain").touch()
    assert stat.S_IMODE(path.stat().st_mode) == stat.S_IMODE((tmp_path / "plain").stat().st_mode)  # others can read it


def test_mirrors_are_tried_in_turn_and_a_later_call_resumes(server, tmp_path, monkeypatch):
    monkeypatch.setenv("SHIFTNB_MIRROR", f"{server.url}/ours/")
    arguments = tmp_path / "file", [f"{server.url}/file"], f"md5:{md5(CONTENT)}"
    server.faults += [None] * 3 + ["cut"] * 3
    with pytest.raises(ConnectionError, match=r"ours/file: 404.*What has come is kept"):
        downloads.fetch(*arguments)
    assert not (tmp_path / "file").exists()
    assert downloads.fetch(*arguments).read_bytes() == CONTENT and server.asked[-1][1] > 400_000


def test_mnist_and_cifar_come_from_the_first_mirror_that_has_them(server, tmp_path, monkeypatch):
    write_mnist(tmp_path / "source")
    raw = {f"{path.name}.gz": gzip.compress(path.read_bytes()) for path in (tmp_path / "source/MNIST/raw").iterdir()}
    server.files = {
        f"/mirror/{name}": content
        for name, content in (raw | {FakeCifar.filename: archive_of(tmp_path / "source")}).items()
    }
    monkeypatch.setattr(
        torchvision.datasets.MNIST, "resources", [(name, md5(content)) for name, content in raw.items()]
    )
    mirrors = [f"{server.url}/gone/", f"{server.url}/mirror/"]
    monkeypatch.setattr(torchvision.datasets.MNIST, "mirrors", mirrors)
    monkeypatch.setattr(small_datasets, "CIFAR_MIRRORS", mirrors)
    monkeypatch.setattr(FakeCifar, "tgz_md5", md5(server.files[f"/mirror/{FakeCifar.filename}"]))
    monkeypatch.setattr(FakeCifar, "url", f"{server.url}/official")
    monkeypatch.setattr(torchvision.datasets, "CIFAR10", FakeCifar)
    (tmp_path / "data" / FakeCifar.base_folder).mkdir(parents=True)  # from an unpacking that was interrupted
    (tmp_path / "data" / FakeCifar.filename).write_bytes(b"cut short")
    assert len(sn.mnist_cifar(root=tmp_path / "data").id_train) == 50
    assert {path for path, _ in server.asked if "gone" not in path} == server.files.keys()


def archive_of(folder):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        archive.add(folder, ".")
    return file.getvalue()


@pytest.fixture
def camelyon17(server, wilds_root, monkeypatch):
    """The archive that the server has."""
    monkeypatch.setattr(wilds, "SERVER", server.url)
    content = archive_of(wilds_root / "camelyon17_v1.0")
    server.files[f"/{wilds.LAYOUTS['camelyon17'].bundle}/contents/blob/"] = content
    return content


LEFT_OVER = {
    "empty": lambda whole: b"",
    "cut": lambda whole: whole[: len(whole) // 2],
    "a bad checksum": lambda whole: whole[:-8] + bytes(4) + whole[-4:],
    "no files": lambda whole: gzip.compress(bytes(10240)),
    "whole": lambda whole: whole,
}


@pytest.mark.parametrize("kind", LEFT_OVER)
def test_an_archive_left_by_a_failed_download_blocks_nothing(server, camelyon17, wilds_root, tmp_path, kind):
    (tmp_path / "camelyon17_v1.0").mkdir()
    (tmp_path / "camelyon17_v1.0/archive.tar.gz").write_bytes(LEFT_OVER[kind](camelyon17))
    fetched, official = sn.camelyon17(root=tmp_path, download=True), sn.camelyon17(root=wilds_root)
    assert (fetched.ood_test.images[:] == official.ood_test.images[:]).all()
    assert bool(server.asked) == (kind != "whole")


def test_a_damaged_download_is_never_taken_for_a_copy(server, camelyon17, tmp_path, capsys):
    with pytest.raises(FileNotFoundError, match=r"metadata\.csv.*download=True to fetch 10\.7 GB"):
        sn.camelyon17(root=tmp_path)
    assert not server.asked and not list(tmp_path.iterdir())
    server.faults.append("garbled")
    with pytest.raises(FileNotFoundError, match=r"archive was damaged.*huggingface"):
        sn.camelyon17(root=tmp_path, download=True)
    assert "10.7 GB" in capsys.readouterr().err and len(sn.camelyon17(root=tmp_path, download=True).id_train)
    shutil.rmtree(tmp_path / "camelyon17_v1.0/patches")
    assert len(sn.camelyon17(root=tmp_path, download=True).id_train)


@pytest.mark.parametrize("download", [False, True])
def test_fmows_address_is_said_to_be_dead(server, camelyon17, tmp_path, download):
    with pytest.raises(FileNotFoundError, match=r"rgb_metadata\.csv.*address is dead.*for a copy") as error:
        sn.fmow(root=tmp_path, download=download)
    assert "later" not in str(error.value) and bool(server.asked) == download
