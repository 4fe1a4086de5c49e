"""A fit that is killed goes on from its checkpoint."""

import json
import os
import random
import signal
import time
from pathlib import Path

import pytest
from support import complaints, finish, program, report, run, sample, start, wait_for, write

# An empty checkpoint is smaller than this.
HAS_PROGRESS = 2000


@pytest.fixture(scope="module", params=["c-svc", "crammer-singer"])
def fit(request, tmp_path_factory):
    """The arguments of a fit that takes many rounds, and its report."""
    folder = tmp_path_factory.mktemp("fit")
    data = write(folder / "data", *sample(4500, 3))
    train = ["train", data, "-o", folder / "model", "--machine", request.param, "--gamma", 1]
    train += ["-C", 30, "--threads", 1]
    return train, report(0, *train)


def begin(ranks, train, checkpoint):
    """Starts a fit that saves after every round, and waits until it has."""
    process = start(
        [*program(ranks), *train, "--checkpoint", checkpoint, "--checkpoint-seconds", 1e-9]
    )
    wait_for(lambda: checkpoint.exists() and checkpoint.stat().st_size > HAS_PROGRESS, process)
    return process


def ranks_of(launcher):
    """The processes of `mercer-mpi` below a `launcher`."""
    family = [launcher.pid]
    for parent in family:
        for task in Path(f"/proc/{parent}/task").iterdir():
            family += map(int, (task / "children").read_text().split())
    return [pid for pid in family if Path(f"/proc/{pid}/comm").read_text() == "mercer-mpi\n"]


def resume(ranks, train, checkpoint, whole):
    resumed = report(ranks, *train, "--checkpoint", checkpoint)
    assert resumed["converged"]
    assert resumed["dual_objective"] == pytest.approx(whole["dual_objective"], rel=1e-4)
    return resumed


@pytest.mark.parametrize(("before", "after"), [(0, 0), (3, 3), (3, 2), (0, 2)])
def test_a_killed_fit_resumes(fit, tmp_path, before, after):
    (train, whole), checkpoint = fit, tmp_path / "checkpoint"
    chance = random.Random(f"{train[5]} {before} {after}")
    process = begin(before, train, checkpoint)
    time.sleep(chance.random() * whole["fit_seconds"] / 4)
    os.kill(chance.choice(ranks_of(process)) if before else process.pid, signal.SIGKILL)
    assert finish(process).returncode != 0
    resume(after, train, checkpoint, whole)
    # All that is left to do now is to see that it is solved.
    assert resume(0, train, checkpoint, whole)["iterations"] < whole["iterations"] / 20


def test_a_solved_fit_is_only_checked_again(tmp_path):
    """About one fit in five ends within the tolerance, but above what rounds aim at."""
    data = write(tmp_path / "data", *sample(4500, 3))
    for limit in range(1600, 9000, 1100):
        train = ["train", data, "-o", tmp_path / "model", "--gamma", 1, "-C", 30]
        train += ["--checkpoint", tmp_path / f"checkpoint-{limit}"]
        report(0, *train, "--max-iterations", limit)
        assert report(0, *train)["converged"]
        assert report(0, *train)["iterations"] == 0


def test_hosts_on_a_network_reach_the_optimum_and_outlive_one(fit, tmp_path):
    (train, whole), checkpoint = fit, tmp_path / "checkpoint"

    def on_hosts(count, *flags):
        hosts = [Path(__file__).with_name("hosts"), count, os.environ["MERCER_MPI"]]
        return start([*hosts, *train, "--json", *flags])

    def check(done):
        assert done.returncode == 0, done.stderr
        found = json.loads(done.stdout)
        assert found["converged"]
        assert found["dual_objective"] == pytest.approx(whole["dual_objective"], rel=1e-4)

    check(finish(on_hosts(4)))
    process = on_hosts(4, "--checkpoint", checkpoint, "--checkpoint-seconds", 1e-9)
    wait_for(lambda: checkpoint.exists() and checkpoint.stat().st_size > HAS_PROGRESS, process)
    ranks = ranks_of(process)
    assert len({Path(f"/proc/{rank}/ns/net").readlink() for rank in ranks}) == 4
    os.kill(ranks[2], signal.SIGKILL)
    assert finish(process).returncode != 0
    done = finish(on_hosts(3, "--checkpoint", checkpoint))
    assert "resuming" in done.stderr
    check(done)


def test_dealt_pairs_resume(tmp_path):
    data, checkpoint = write(tmp_path / "data", *sample(6000, 8)), tmp_path / "checkpoint"
    train = ["train", data, "-o", tmp_path / "model", "--gamma", 1, "-C", 30, "--threads", 1]
    whole, process = report(0, *train), begin(2, train, checkpoint)
    os.kill(ranks_of(process)[1], signal.SIGTERM)
    assert finish(process).returncode == 128 + signal.SIGTERM
    assert resume(3, train, checkpoint, whole)["iterations"] < whole["iterations"]
    assert resume(0, train, checkpoint, whole)["iterations"] == 0


def test_the_launchers_own_sigterm_leaves_time_to_save(tmp_path):
    data, checkpoint = write(tmp_path / "data", *sample(30000, 2)), tmp_path / "checkpoint"
    train = ["train", data, "-o", tmp_path / "model", "--gamma", 1, "-C", 1e4]
    process = start(
        ["mpirun", "-n", 2, os.environ["MERCER_MPI"], *train, "--checkpoint", checkpoint]
    )
    wait_for(checkpoint.exists, process)
    time.sleep(2)
    process.terminate()
    assert finish(process).returncode != 0 and checkpoint.stat().st_size > HAS_PROGRESS


@pytest.mark.parametrize("ranks", [0, 3])
def test_sigterm_saves_and_stops(tmp_path, ranks):
    x, y = sample(1500, 3)
    data, checkpoint = write(tmp_path / "data", 1000 * x, y), tmp_path / "checkpoint"
    hopeless = ["train", data, "-o", tmp_path / "model", "--machine", "crammer-singer"]
    hopeless += ["--kernel", "linear", "-C", 1e6, "--checkpoint", checkpoint]
    process = start([*program(ranks), *hopeless, "--max-iterations", 10**12])
    wait_for(checkpoint.exists, process)
    empty = checkpoint.read_bytes()
    os.kill(ranks_of(process)[-1] if ranks else process.pid, signal.SIGTERM)
    done = finish(process)
    assert done.returncode == 128 + signal.SIGTERM and done.stderr.count("resumes") == 1
    assert len(checkpoint.read_bytes()) > len(empty) and not (tmp_path / "model").exists()
    assert "resuming" in run(ranks, *hopeless, "--max-iterations", 1).stderr


def test_a_limit_keeps_its_progress(fit, tmp_path):
    (train, whole), checkpoint = fit, tmp_path / "checkpoint"
    limited = [*train, "--checkpoint", checkpoint, "--max-iterations", 2000]
    first, second = report(2, *limited), report(0, *limited)
    assert first["dual_objective"] < second["dual_objective"] < whole["dual_objective"]


def test_another_job_is_refused(tmp_path):
    x, y = sample(50, 2)
    data, checkpoint = write(tmp_path / "data", x, y), tmp_path / "checkpoint"
    common = ["-o", tmp_path / "model", "--checkpoint", checkpoint]
    report(0, "train", data, *common)
    saved = checkpoint.read_bytes()
    x[31, 2] += 1
    other = write(tmp_path / "other", x, y)
    for ranks in [0, 2]:
        for arguments, cause in [([other], "other data"), ([data, "-C", 2], "other options")]:
            [complaint] = complaints(run(ranks, "train", *arguments, *common))
            assert cause in complaint and checkpoint.read_bytes() == saved
    for contents, cause in [(saved[:-1], "damaged"), (b"notes", "not a checkpoint")]:
        checkpoint.write_bytes(contents)
        [complaint] = complaints(run(0, "train", data, *common))
        assert cause in complaint and checkpoint.read_bytes() == contents
    checkpoint.unlink()
    [complaint] = complaints(run(0, "train", data, *common, "--machine", "perceptron"))
    assert "for the SVMs" in complaint
