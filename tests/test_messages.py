"""Progress, in a terminal and in a log."""

import sys

import pytest

import shiftnb as sn
from shiftnb.cli import main
from shiftnb.messages import progress_bar


@pytest.fixture
def terminal(capsys, monkeypatch):
    """Gives what has been written to a standard error that says that it is a terminal."""
    monkeypatch.setenv("TQDM_DISABLE", "0")  # which also undoes --quiet afterward
    monkeypatch.setenv("HF_HUB_DISABLE_PROGRESS_BARS", "0")
    monkeypatch.setattr(type(sys.stderr), "isatty", lambda self: True, raising=False)
    return lambda: capsys.readouterr().err


def test_a_terminal_gets_a_bar_unless_it_is_turned_off(small, terminal, monkeypatch):
    sn.train(small, "supervised", steps=4, cache=False, progress=False)
    assert terminal() == ""
    sn.train(small, "supervised", steps=4, cache=False)
    assert "4/4" in terminal()
    monkeypatch.setenv("TQDM_DISABLE", "1")
    sn.sweep([small], ["supervised"], steps=4, workers=1)
    sn.train(small, "supervised", steps=4, cache=False)
    assert terminal() == ""


def test_a_log_gets_a_line_a_minute(small, capsys):
    sn.train(small, "supervised", steps=30, cache=False)
    assert capsys.readouterr().err == ""
    with progress_bar(None, "simclr", "step", total=3000) as bar:
        now = bar.start_t
        bar._time = lambda: now
        for _ in range(3000):  # of a tenth of a second
            now += 0.1
            bar.update()
    lines = [line.strip() for line in capsys.readouterr().err.split("\n") if line.strip()]
    assert 4 <= len(lines) <= 6 and lines[-1].startswith("simclr: 3000/3000 [0")


@pytest.mark.parametrize("flags", [[], ["--quiet"]])
def test_quiet_leaves_the_results(terminal, capsys, flags):
    assert main(["sweep", "cdsprites", "--objectives", "untrained", "--set", "n_features=4", *flags]) == 0
    out, err = capsys.readouterr()
    assert "untrained" in out and (err == "") == bool(flags)
