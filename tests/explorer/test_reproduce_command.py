import argparse
import sys
from dataclasses import replace

import pandas as pd
import pytest

from inlier_explorer.cli import main
from inlier_explorer.commands import reproduce
from inlier_explorer.papers.sweeps import SWEEPS
from inlier_explorer.report import multiview
from page_runs import play

QUICK = ["--only", "ratio-table", "--repeats", "1", "--seed", "3"]


def run(out, *words):
    parser = argparse.ArgumentParser()
    reproduce.add_arguments(parser)
    assert reproduce.run(parser.parse_args(["--out", str(out), *words])) == 0
    return out


def numbers(out, name="ratio-table"):
    table = pd.read_csv(out / f"{name}.csv")
    return table.drop(columns="cpu_seconds")


@pytest.fixture(scope="module", autouse=True)
def smaller_table():
    table = SWEEPS["ratio-table"].with_baselines(["gaussian"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(SWEEPS, table.name, replace(table, cases=table.cases[:2]))
        yield


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return run(tmp_path_factory.mktemp("local") / "new" / "folder", *QUICK)


def test_the_command_offers_every_experiment():
    assert (*SWEEPS, multiview.NAME) == reproduce.EXPERIMENTS


def test_the_command_and_the_page_give_the_same_numbers(local):
    results = play("sweeps", sweep="ratio-table", repeats=1, seed=3).kept["results"]
    assert numbers(local).kl.tolist() == pytest.approx([s.kl for s in results.scores], rel=1e-4)


def test_both_reports_set_our_number_beside_the_papers(local):
    ours = f"{numbers(local).mae[0]:.3f}"
    for name in ("report.html", "results.md"):
        text = (local / name).read_text("utf-8")
        assert all(part in text for part in (ours, "0.012±0.008", "KL(oracle ‖ fit)", "--seed 3"))


def test_a_dask_cluster_gives_the_same_numbers(local, tmp_path):
    from distributed import LocalCluster

    # Tasks still cross a socket. test_fit_many.py starts the same workers as processes.
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **options) as cluster:
        run(tmp_path, *QUICK, "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    assert numbers(tmp_path).equals(numbers(local))


def test_a_missing_dask_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ValueError, match=r"inlier-lab\[cluster\]"):
        run(tmp_path, "--scheduler", "unused")


@pytest.mark.parametrize("words", [("--repeats", "0"), ("--jobs", "0"), ("--seed", "-1")])
def test_a_bad_option_is_named_before_any_work(tmp_path, capsys, words):
    assert main(["reproduce", "--out", str(tmp_path / "out"), *words]) == 1
    assert f"{words[0]} is {words[1]}" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_noise_models_are_compared_on_the_same_views(tmp_path, monkeypatch):
    monkeypatch.setattr(multiview, "CASES", {"mixed": multiview.CASES["mixed"]})
    run(tmp_path, "--only", "noise-models", "--repeats", "1")
    errors = pd.read_csv(tmp_path / "noise-models.csv").set_index("model").rrse
    assert len(errors) == 5 and 10 * errors["hdp"] < min(errors["gaussian"], errors["svd"])
    assert f"**{errors['hdp']:#.3g}**" in (tmp_path / "results.md").read_text("utf-8")
