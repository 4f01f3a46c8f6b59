import math
import multiprocessing
import socket
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
import scipy.stats

import streamndr
from streamndr.study import executors
from streamndr.study.comparison import System, differences, worst_pairs
from streamndr.study.pairs import Pair
from tests import commands, corpora


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = corpora.write_folders(tmp_path_factory.mktemp("corpus"))
    return root / "clean", root / "noisy", root / "harsh"


def test_each_row_is_the_score_of_its_pair(folders):
    rows = streamndr.batch(*folders, measures=iter(["ndr", "stoi"]), gain_db=-3)
    assert [row["system"] for row in rows] == ["noisy"] * 3 + ["harsh"] * 3
    for row in rows:
        scores = streamndr.score(row["clean"], row["processed"], measures=["ndr", "stoi"], gain_db=-3)
        assert row == {name: row[name] for name in ("system", "clean", "processed")} | scores.as_dict() | {
            "error": None
        }


@pytest.mark.parametrize(
    "make", [lambda: ThreadPoolExecutor(3), lambda: ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))]
)
def test_any_executor_gives_the_same_rows_and_stays_open(folders, make):
    with make() as executor:
        assert streamndr.batch(*folders, executor=executor, model="stoi-ieee") == streamndr.batch(
            *folders, model="stoi-ieee"
        )
        assert executor.submit(abs, -1).result() == 1


def dask_cluster(workers, processes=True):
    return pytest.importorskip("distributed").LocalCluster(
        n_workers=workers,
        processes=processes,
        protocol="tcp://",
        threads_per_worker=2,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        # Even without a dashboard the scheduler serves its health, by default on every interface.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


@pytest.fixture
def deaf_address():
    """A port that this test holds, so that nobody listens on it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{held.getsockname()[1]}"


def test_a_dask_cluster_gives_the_same_rows(folders):
    with dask_cluster(workers=1) as cluster:
        result = commands.run(
            "batch", *folders, "-m", "ndr,c_short", "--format", "json", "--scheduler", cluster.scheduler_address
        )
    assert result.status == 0
    assert result.json() == streamndr.batch(*folders)


def test_a_cluster_that_loses_its_last_worker_ends_the_run_and_keeps_the_rows(folders, tmp_path, monkeypatch):
    monkeypatch.setattr(executors, "_CONNECT_SECONDS", 1)
    pairs = [{"clean": folders[0] / "a.wav", "processed": folders[1] / "a.wav"}] * 3000
    output = tmp_path / "rows.csv"
    with dask_cluster(workers=1, processes=False) as cluster, ThreadPoolExecutor(1) as background:

        def close_the_worker():
            while not output.exists():
                time.sleep(0.01)
            cluster.sync(cluster.workers[0].close)

        background.submit(close_the_worker)
        words = corpora.write_table(tmp_path / "m.csv", pairs), "-o", output, "--scheduler", cluster.scheduler_address
        try:
            result = commands.run("batch", *words)
        finally:
            output.touch()
    count = len(output.read_text(encoding="utf-8").splitlines()) - 1
    assert result.status == 2
    assert result.err.endswith(f"last worker. Stopped after {count:,} of 3,000 pairs. Their rows are in {output}.\n")


def test_a_scheduler_that_cannot_be_reached_is_named(folders, deaf_address, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "_CONNECT_SECONDS", 0.5)
    message = commands.refusal("batch", *folders, "--scheduler", deaf_address)
    assert message.startswith(f"streamndr: Cannot reach a Dask scheduler at {deaf_address}: ")


def test_a_scheduler_without_workers_is_not_waited_for(folders, monkeypatch):
    monkeypatch.setattr(executors, "_CONNECT_SECONDS", 3)
    with dask_cluster(workers=0) as cluster:
        address = cluster.scheduler_address
        message = commands.refusal("batch", *folders, "--scheduler", address)
    assert message == f"streamndr: The Dask scheduler at {address} has no workers. Start some first.\n"


def test_a_scheduler_without_dask_says_what_to_install(folders, deaf_address, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[dask]"' in commands.refusal("batch", *folders, "--scheduler", deaf_address)


def test_a_long_corpus_keeps_its_order_across_tasks(folders, tmp_path):
    rows = [{"clean": folders[0] / "a.wav", "processed": f"missing{n}.wav", "n": n} for n in range(300)]
    rows[201]["processed"] = folders[1] / "a.wav"
    results = streamndr.batch(corpora.write_table(tmp_path / "m.csv", rows))
    assert [row["n"] for row in results] == [str(n) for n in range(300)]
    assert [row["n"] for row in results if not row["error"]] == ["201"]
    assert "missing299.wav" in results[299]["error"]


def system(*values):
    return System("", [(Pair("", clean, clean, "/"), {"ndr": v, "snrloss": v}) for clean, v in values])


def test_differences_are_paired_over_the_files_that_all_systems_scored():
    first = system(("a", 0.5), ("b", 0.6), ("c", 0.9), ("d", 0.1), ("e", 0.3))
    second = system(("c", 0.7), ("a", 0.4), ("a", 0.8), ("b", 0.8), ("d", 1.0), ("e", 1.0))
    third = system(("a", 0.5), ("b", 0.6), ("c", 0.9), ("e", math.nan))
    change, none = differences([first, second, third], "ndr")
    expected = scipy.stats.ttest_rel([0.6, 0.8, 0.7], [0.5, 0.6, 0.9]).confidence_interval()
    assert (change.mean - change.margin, change.mean + change.margin) == pytest.approx(tuple(expected))
    assert (change.files, none.mean, none.margin) == (3, 0, 0)


def test_the_worst_file_follows_the_measures_direction():
    scored = system(("a", 0.5), ("b", 0.1), ("c", 0.9))
    assert [pair.clean for pair, _ in worst_pairs(scored.scored, "ndr", 2)] == ["b", "a"]
    assert [pair.clean for pair, _ in worst_pairs(scored.scored, "snrloss", 2)] == ["c", "a"]
