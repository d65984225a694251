import json
import os
import pickle
import sys
import time

import numpy as np
import pytest

import toy_page
from inlier_explorer.protocol.events import Frame
from inlier_explorer.protocol.pacing import paced
from inlier_explorer.runs import reports
from inlier_explorer.runs.cache import RunCache
from inlier_explorer.runs.pool import HEAVY, POOL, Pool, Worker
from inlier_explorer.runs.run import Job, Run


def job(own=None, **values):
    return Job(toy_page.run, toy_page.ToySettings, values, own, heavy=False)


def finished(cache, key, **options):
    run = cache.acquire(key, job(**options))
    run.wait()
    return run


def texts(messages):
    return [message.get("caption") or message["text"] for message in map(json.loads, messages)]


@pytest.fixture
def cache():
    return RunCache(POOL)


def test_equal_settings_share_one_run_in_another_process(cache):
    run = finished(cache, "a")
    assert texts(run.messages) == ["first", "last"] and not run.error
    assert pickle.loads(run.kept["pid"]) != os.getpid()
    assert cache.acquire("a", job()) is run
    cache.release(run)
    cache.release(run)
    assert cache.acquire("a", job()) is run


def test_the_cache_is_bounded_and_forgets_users_data(cache):
    size = finished(cache, "a").size()
    small = RunCache(POOL, idle_bytes=int(2.5 * size))
    runs = {
        key: finished(small, key, own="mine" if key == "own" else None) for key in (*"abc", "own")
    }
    for run in runs.values():
        small.release(run)
    assert [finished(small, key) is run for key, run in runs.items()] == [False, True, True, False]


def test_an_endless_run_lets_others_by_and_stops_with_its_last_follower(cache, tmp_path):
    heartbeat = tmp_path / "heartbeat"
    endless = job(does="go on", file=str(heartbeat))
    run, _ = cache.acquire("endless", endless), cache.acquire("endless", endless)
    while not heartbeat.exists():
        time.sleep(0.01)
    assert finished(cache, "quick").kept["pid"] == run.kept["pid"]
    cache.release(run)
    assert not run.ended
    cache.release(run)
    finished(cache, "orders are obeyed in turn")
    beats = heartbeat.read_text()
    time.sleep(0.1)
    assert heartbeat.read_text() == beats and "stopped" in run.error


def test_a_refusal_and_a_dead_worker_end_the_run_but_not_the_pool(cache):
    refused = finished(cache, "refuse", does="refuse")
    assert refused.error == "Not this." and texts(refused.messages) == ["first", "Take care."]
    assert "worker process ended" in finished(cache, "die", does="die").error
    assert not finished(cache, "after").error


def test_heavy_runs_are_told_their_place_at_once_and_move_up(tmp_path):
    endless = job(does="go on", file=str(tmp_path / "heartbeat"))
    worker, runs = Worker(HEAVY), [Run(key, private=False) for key in "abcde"]
    for run in runs:
        worker.start(run, endless)

    def wait_for(run, text):
        deadline = time.monotonic() + 60
        while text not in texts(run.messages)[-1]:
            assert time.monotonic() < deadline, texts(run.messages)
            time.sleep(0.01)

    assert "in the queue" in texts(runs[4].messages)[0]
    wait_for(runs[4], "number 2")
    worker.cancel(runs[0])
    wait_for(runs[3], "first")
    wait_for(runs[4], "number 1")
    for run in runs[1:]:
        worker.cancel(run)


def test_a_students_own_modules_do_not_reach_the_worker(tmp_path, monkeypatch):
    for name in ("signal", "select", "numpy"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", tmp_path, *sys.path])
    assert texts(finished(RunCache(Pool()), "a").messages) == ["first", "last"]


def test_a_run_past_its_size_limit_still_ends_on_its_last_frame(monkeypatch):
    monkeypatch.setattr(reports, "MAX_RUN_BYTES", 10_000)
    frames = (Frame(str(step), {"a": {"x": np.arange(500.0)}}) for step in range(50))
    sent = [payload for kind, payload in reports._encoded(frames) if kind == "message"]
    assert texts(sent)[:-1] == ["0", "1", "2", "3", "49"]


@pytest.mark.parametrize("length", [0, 1, 40, 41, 1000, 100_000])
def test_pacing_keeps_the_start_and_the_end_and_grows_slowly(length):
    kept = list(paced(range(length), dense=40))
    assert kept[:40] == list(range(length))[:40] and kept[-1:] == list(range(length))[-1:]
    assert kept == sorted(set(kept)) and len(kept) < 42 + 10 * np.log2(max(length / 40, 1))
