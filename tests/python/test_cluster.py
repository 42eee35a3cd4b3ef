"""Training under mpirun: the same updates as one process, and nothing lost when a rank dies."""

import csv
import os
import shlex
import shutil
import signal
import subprocess
import time

import numpy as np
import psutil
import pytest

pytestmark = pytest.mark.skipif(not shutil.which("mpirun"), reason="no MPI; run `make mpi`")

ENVIRONMENT = os.environ | {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
}

# Sizes that two or three ranks cannot share evenly.
MUSCLEMIMIC = """
actor_hidden_layers: [12, 9]
num_envs: 10
num_steps: 7
num_minibatches: 2
update_epochs: 2
lr: 3e-3
episode_length: 9
validation: {num: 1, num_envs: 2}
"""
RECIPES = {
    "adamw": "family: residual_ppo" + MUSCLEMIMIC,
    "muon": "family: recurrent_ppo\noptimizer_type: muon" + MUSCLEMIMIC,
    "brax": """
family: brax_ppo
policy_hidden_layer_sizes: [12]
value_hidden_layer_sizes: [9]
normalize_observations: true
num_envs: 5
unroll_length: 7
batch_size: 5
num_minibatches: 2
learning_rate: 3e-3
episode_length: 9
num_evals: 2
num_eval_envs: 2
""",
}

# Runs its arguments under mpirun, with one rank in each of two network namespaces that only a
# virtual cable joins. The second "machine" is reached through a stand-in for ssh.
TWO_NAMESPACES = r"""
set -e
mount -t tmpfs none /run
ip netns add far
ip link add name near type veth peer name far netns far
ip addr add 10.9.0.1/24 dev near
ip -n far addr add 10.9.0.2/24 dev far
for device in lo near; do ip link set $device up; done
for device in lo far; do ip -n far link set $device up; done
cat > agent <<'END'
#!/bin/sh
shift
exec nsenter --net=/run/netns/far unshare --uts sh -c "hostname far; $*"
END
chmod +x agent
exec mpirun --mca plm_rsh_agent "$PWD/agent" --mca btl self,tcp --host 10.9.0.1,10.9.0.2 "$@"
"""
UNSHARE = ["unshare", "--user", "--map-root-user", "--net", "--mount"]


def on_one_machine(ranks):
    return ["mpirun", "-n", str(ranks)]


@pytest.fixture(params=["one machine", "two network namespaces"])
def two_ranks(request):
    if request.param == "one machine":
        return on_one_machine(2)
    trial = "mount -t tmpfs none /run && ip link add name v0 type veth peer name v1"
    if subprocess.run([*UNSHARE, "sh", "-c", trial], capture_output=True).returncode != 0:
        pytest.skip("this system gives no network namespaces")
    return [*UNSHARE, "sh", "-c", TWO_NAMESPACES, "sh"]


@pytest.fixture
def command(motoric, examples, tmp_path):
    def make(recipe, out, updates, *flags):
        path = tmp_path / f"{recipe}.yaml"
        path.write_text(f"task: {examples / 'cartpole/no_velocities.yaml'}\n{RECIPES[recipe]}")
        words = [motoric.path, "train", path, "--out", tmp_path / out, "--threads", 1]
        return [str(word) for word in (*words, "--set", f"updates={updates}", *flags)]

    return make


@pytest.fixture
def run(tmp_path):
    def call(words, succeeds=True):
        done = subprocess.run(
            words, env=ENVIRONMENT, cwd=tmp_path, capture_output=True, text=True, timeout=300
        )
        assert (done.returncode == 0) == succeeds, f"{shlex.join(words)}\n{done.stderr}"
        return done

    return call


@pytest.fixture
def expect_same_runs(motoric, tmp_path):
    def tree(run):
        motoric("convert", tmp_path / run, tmp_path / f"{run}-copy/tree.npz")
        with np.load(tmp_path / f"{run}-copy/tree.npz") as arrays:
            return dict(arrays)

    def metrics(run):
        with (tmp_path / run / "metrics.csv").open() as file:
            return [[float(cell or "nan") for cell in row] for row in list(csv.reader(file))[1:]]

    def expect(a, b, tolerance):
        first, second = tree(a), tree(b)
        assert first.keys() == second.keys()
        for name, values in first.items():
            np.testing.assert_allclose(second[name], values, tolerance, tolerance, err_msg=name)
        np.testing.assert_allclose(metrics(b), metrics(a), 10 * tolerance, 10 * tolerance)

    return expect


# A weight moves by about 1e-2 in an update. Sums in another order change its fourth digit.
ROUNDING = 2e-5


@pytest.mark.parametrize("recipe", RECIPES)
def test_two_ranks_make_the_same_updates_as_one(recipe, two_ranks, command, run, expect_same_runs):
    run(command(recipe, "one", 2))
    done = run(two_ranks + command(recipe, "two", 2))
    assert done.stdout.count("Finished") == 1
    expect_same_runs("one", "two", ROUNDING)


@pytest.mark.parametrize("recipe", ["muon", "brax"])
def test_a_run_resumes_on_other_numbers_of_ranks(recipe, command, run, expect_same_runs):
    last_only = ["--set", "num_eval_envs=1" if recipe == "brax" else "validation.active=false"]
    for updates, ranks in enumerate([3, 1, 2], start=1):
        run(command(recipe, "one", updates, *last_only))
        run(on_one_machine(ranks) + command(recipe, "mixed", updates, *last_only))
    expect_same_runs("one", "mixed", ROUNDING)


def test_a_killed_rank_ends_the_job_and_nothing_saved_is_lost(
    two_ranks, command, run, expect_same_runs, motoric, tmp_path
):
    flags = ["--set", "checkpoint_interval=2", "--set", "validation.active=false"]
    job = subprocess.Popen(
        two_ranks + command("muon", "killed", 10**6, *flags),
        env=ENVIRONMENT,
        cwd=tmp_path,
        stderr=subprocess.DEVNULL,
    )
    try:
        while not list(tmp_path.glob("killed/checkpoint_*[0-9]/resume")):
            assert job.poll() is None
            time.sleep(0.05)
        ranks = [
            process
            for process in psutil.process_iter(["cmdline"])
            if (process.info["cmdline"] or [])[:1] == [str(motoric.path)]
            and str(tmp_path / "killed") in process.info["cmdline"]
        ]
        (second,) = (rank for rank in ranks if rank.environ()["OMPI_COMM_WORLD_RANK"] == "1")
        second.send_signal(signal.SIGKILL)
        assert job.wait(timeout=60) != 0
    finally:
        job.terminate()

    saved = motoric.json("inspect", tmp_path / "killed")["path"].split("checkpoint_")[-1]
    updates = int(saved.split("/")[0]) + 3
    done = run(two_ranks + command("muon", "killed", updates, *flags))
    assert f"resuming after update {updates - 3} " in done.stderr
    run(two_ranks + command("muon", "unbroken", updates, *flags))
    expect_same_runs("unbroken", "killed", 0)


def test_an_error_is_told_once_and_ends_every_rank(command, run, tmp_path):
    done = run(on_one_machine(2) + command("adamw", "out", 1, "--set", "gama=1"), succeeds=False)
    assert done.stderr.count("did you mean 'gamma'") == 1
    assert not (tmp_path / "out").exists()


def test_more_ranks_than_sequences_are_refused(command, run):
    words = command("brax", "out", 1, "--set", "batch_size=1", "--set", "num_minibatches=5")
    assert "start at most 1" in run(on_one_machine(2) + words, succeeds=False).stderr


def test_ranks_with_different_recipes_are_refused(command, run):
    first, second = (command("adamw", "out", 1, "--set", f"seed={seed}") for seed in (0, 1))
    done = run([*on_one_machine(1), *first, ":", "-n", "1", *second], succeeds=False)
    assert "another recipe" in done.stderr


def test_ranks_that_start_from_different_checkpoints_are_refused(command, run, tmp_path):
    for updates in (1, 2):
        run(command("adamw", f"after{updates}", updates))
    first, second = (command("adamw", "out", 1, "--from", tmp_path / f"after{n}") for n in (1, 2))
    done = run([*on_one_machine(1), *first, ":", "-n", "1", *second], succeeds=False)
    assert "another checkpoint" in done.stderr
