"""Real processes: signals, a disk that fills, and a Dask scheduler with two workers on loopback."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import inputs
import numpy as np
import pyarrow.parquet as pq
import pytest

import starbeat
from starbeat.catalog.ownership import CURVES
from starbeat.catalog.storage import read_arrow
from starbeat.settings import Execution, Settings
from starbeat.survey.runner import run_stages

ENVIRONMENT = os.environ | {
    "PYTHONPATH": os.pathsep.join(
        [str(Path(inputs.__file__).parent), str(Path(starbeat.__file__).parents[1])]
    )
}


def start(*arguments, **options):
    return subprocess.Popen([sys.executable, *map(str, arguments)], env=ENVIRONMENT, text=True, **options)


def start_run(source, out, *arguments, **options):
    slow_options = ("--error-floor", 0.01, "--chunk-points", 150, "--workers", 2, "--no-processes")
    return start(
        inputs.__file__,
        "run",
        source,
        "-o",
        out,
        *slow_options,
        *arguments,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        **options,
    )


def list_chunks(out):
    return {path: path.stat().st_mtime_ns for path in out.glob(".unfinished/*/[0-9]*.arrow")}


def wait_until(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    directory = tmp_path_factory.mktemp("survey")
    table = inputs.make_survey_table(200)
    pq.write_table(table.take(np.random.default_rng(0).permutation(len(table))), directory / "in.parquet")
    return directory / "in.parquet", read_arrow(
        run_stages(directory / "in.parquet", directory / "out", inputs.CHEAP).catalog
    )


def test_a_run_survives_kills_ctrl_c_and_a_full_disk(survey, tmp_path):
    source, expected = survey
    saved_chunks = {}
    for stop in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        process = start_run(source, tmp_path, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        wait_until(
            lambda saved_chunks=saved_chunks: len(list_chunks(tmp_path)) > len(saved_chunks) + 2, process
        )
        process.send_signal(stop)
        errors = process.communicate()[1]
        assert process.returncode == (130 if stop == signal.SIGINT else -stop)
        assert "Traceback" not in errors
        assert saved_chunks.items() <= list_chunks(tmp_path).items()
        saved_chunks = list_chunks(tmp_path)
        assert not (tmp_path / "catalog.parquet").exists()
    # With this limit on a file's size the chunks fit, and the catalogue does not.
    process = start_run(
        source, tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000,) * 2)
    )
    errors = process.communicate()[1]
    assert (process.returncode, "Traceback" in errors, (tmp_path / "catalog.parquet").exists()) == (
        1,
        False,
        False,
    )
    assert "200 of 200 objects are already done" in start_run(source, tmp_path).communicate()[1]
    assert read_arrow(tmp_path).equals(expected)
    assert (tmp_path / CURVES).read_bytes() == (source.parent / "out" / CURVES).read_bytes()


def test_worker_processes_end_with_their_run_and_give_the_same_catalogue(survey, tmp_path):
    source, expected = survey
    for stop in (signal.SIGKILL, signal.SIGINT):
        done = len(list_chunks(tmp_path))
        process = start_run(
            source, tmp_path, "--processes", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        )
        wait_until(lambda done=done: len(list_chunks(tmp_path)) > done + 2, process)
        process.send_signal(stop)
        # The pipes close only when every worker has gone too.
        assert "Traceback" not in process.communicate(timeout=30)[1]
    assert "Resuming" in start_run(source, tmp_path, "--processes").communicate()[1]
    assert read_arrow(tmp_path).equals(expected)


@pytest.fixture
def cluster(tmp_path):
    silent_options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": tmp_path}
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    file = tmp_path / "scheduler.json"
    processes = [
        start(
            "-m",
            "distributed.cli.dask_scheduler",
            *local,
            "--port",
            0,
            "--scheduler-file",
            file,
            **silent_options,
        )
    ]
    try:
        wait_until(lambda: file.exists() and file.read_text().endswith("}"), processes[0])
        address = json.loads(file.read_text())["address"]
        for _ in range(2):
            processes.append(
                start(
                    "-m",
                    "distributed.cli.dask_worker",
                    address,
                    *local,
                    "--nthreads",
                    1,
                    "--no-nanny",
                    **silent_options,
                )
            )
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_dask_gives_the_same_catalogue_though_a_worker_and_then_the_scheduler_die(survey, cluster, tmp_path):
    import distributed

    (source, expected), (address, (scheduler, worker, _)) = survey, cluster
    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(2)
    for killed_process, status in ((worker, 0), (scheduler, 1)):
        out = tmp_path / f"out{status}"
        process = start_run(source, out, "--scheduler", address)
        wait_until(lambda out=out: len(list_chunks(out)) > 5, process)
        killed_process.kill()
        errors = process.communicate(timeout=100)[1]
        assert process.returncode == status, errors
        assert "Traceback" not in errors
        if status:
            assert "Resuming" in start_run(source, out).communicate()[1]
        assert read_arrow(out).equals(expected)
        assert (out / CURVES).read_bytes() == (source.parent / "out" / CURVES).read_bytes()
        if not status:
            execution = Execution(scheduler=address, update=True)
            settings = Settings(error_floor=0.01)
            outcome = run_stages(
                pq.read_table(source), out, inputs.CHEAP, settings=settings, execution=execution
            )
            assert outcome.metadata["summary"]["n_reused"] == 200
            assert read_arrow(out).equals(expected)


UNGUARDED_SCRIPT = """
import os, sys
import inputs, starbeat as sb
from starbeat.stages import COMMANDS
from starbeat.survey import executors

@sb.stage(sb.Column("pid", type=int))
def get_pid(star):
    return {"pid": os.getpid()}

def count_processes(**options):
    return len({*sb.run(sys.argv[1], only=[], stages=[get_pid], workers=2, **options)["pid"]} - {os.getpid()})

executors.PROBE_SECONDS = executors.MIN_SECONDS_FOR_PROCESSES = 0
print(count_processes(), count_processes(processes=True) > 0)
COMMANDS["run"] = inputs.CHEAP
sb.run(sys.argv[1], sys.argv[2], workers=2)
"""


def test_processes_need_no_main_guard_and_take_a_users_stage_only_on_request(survey, tmp_path):
    source, expected = survey
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    process = start(
        tmp_path / "script.py", source, tmp_path / "out", stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    assert process.communicate(timeout=100) == ("0 True\n", "")
    assert read_arrow(tmp_path / "out").equals(expected)
