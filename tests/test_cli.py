import json

import pandas as pd
import pytest

import shiftnb as sn
from shiftnb.cli import main


@pytest.mark.integration
def test_demo_prints_what_the_library_measures(capsys):
    assert main(["demo", "--steps", "5", "--seed", "3", "--r-id", "0.9"]) == 0
    out = capsys.readouterr().out
    rows = {line.split()[0]: line.split()[1:] for line in out.splitlines() if len(line.split()) == 7}
    assert {"supervised", "simclr", "untrained", "pixels"} <= rows.keys() and out.isascii()
    task = sn.cdsprites(0.9, seed=3)
    report = sn.evaluate(sn.train(task, "simclr", steps=5, seed=3), task)
    figures = (report.acc_id, report.acc_ood_id_head, report.acc_ood, report.rho, report.b, report.s)
    assert list(map(float, rows["simclr"])) == pytest.approx([100 * each for each in figures], abs=0.051)


@pytest.mark.slow
def test_the_demos_short_recipes_show_the_finding(capsys):
    assert main(["demo"]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if line.count(".") == 6]
    acc_ood = {row[0]: float(row[3]) for row in rows}
    assert acc_ood["simclr"] >= 88 > max(acc_ood[name] for name in ("supervised", "untrained", "pixels")) + 10


def test_search_tunes_an_objective_from_a_file(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(
        "import shiftnb as sn\n"
        "class Mine(sn.Objective):\n"
        "    def build(self, power=1): self.power = power\n"
        "    def loss(self, batch): return -self.encoder(batch.views()).std(0).pow(self.power).mean()\n"
    )
    out = tmp_path / "trials.csv"
    arguments = ["--trials", "2", "--space", "steps=2", "--space", "power=2,3", "--out", str(out)]
    assert (
        main(
            [
                "search",
                "cdsprites",
                f"{tmp_path / 'mine.py'}:Mine",
                "ae",
                "--trials",
                "2",
                "--space",
                "steps=2",
                "--space",
                "power=2",
            ]
        )
        == 2
    )
    assert not capsys.readouterr().out  # `ae` has no such option, and that is found before Mine's trials
    assert main(["search", "cdsprites", f"{tmp_path / 'mine.py'}:Mine", *arguments]) == 0
    table = pd.read_csv(out)
    assert {json.loads(text)["power"] for text in table.settings} == {2, 3}
    assert capsys.readouterr().out.splitlines()[-1].endswith(table.settings[table.validation.argmax()])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("demo --r-id nan", "r_id must be"),
        ("demo --device tpu", "not available"),
        ("search cdsprite simclr", "Did you mean 'cdsprites'"),
        ("search cdsprites simclr --space temp=1", "Unknown option 'temp'"),
        ("search cdsprites pixels", "nothing to tune"),
        ("search cdsprites absent.py:Mine", "absent.py"),
    ],
)
def test_mistakes_get_a_message_and_status_2(capsys, arguments, message):
    assert main(arguments.split()) == 2
    assert message in capsys.readouterr().err
