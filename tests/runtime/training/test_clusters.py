"""Runs that torchrun, srun and submitit start. The machines are processes on loopback."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from hmer_pll import train
from hmer_pll.runtime.training.launch.cluster import backend
from tests.apart import posix, start_train, status_of
from tests.helpers import TINY_PAPI, assert_same_run, results

pytestmark = posix


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def srun(*arguments, machines=2):
    """With the variables that `srun -n 2` gives each task."""
    shared = {"SLURM_NODELIST": "127.0.0.1", "MASTER_PORT": str(free_port())}
    shared |= dict.fromkeys(("SLURM_NTASKS", "SLURM_STEP_NUM_TASKS"), "2")
    shared["SLURM_STEP_NUM_NODES"] = str(machines)
    started = []
    for task in range(2):
        places = (task, *divmod(task, 2 // machines))
        own = dict(
            zip(("SLURM_PROCID", "SLURM_NODEID", "SLURM_LOCALID"), map(str, places), strict=True)
        )
        started.append(start_train(*arguments, variables=shared | own, log=f"task_{task}.log"))
    return [status_of(task) for task in started]


def test_two_machines_give_the_run_of_two_processes(run, cifar_dir):
    assert run(train, *TINY_PAPI, "trainer=ddp_cpu", "run_dir=local").status == 0

    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    job = ["-m", "hmer_pll.train", *TINY_PAPI, "trainer.num_nodes=2"]
    nodes = [
        subprocess.Popen([*torchrun, f"--node-rank={node}", *job], stdout=subprocess.PIPE)
        for node in range(2)
    ]
    try:
        tables = [node.communicate(timeout=300)[0] for node in nodes]
    finally:
        for node in nodes:
            node.terminate()
    assert [node.returncode for node in nodes] == [0, 0]
    assert [b"accuracy" in table for table in tables] == [True, False]
    (folder,) = Path("outputs/papi_cifar10_small").iterdir()
    assert_same_run(folder, "local")

    assert srun(*TINY_PAPI, "trainer.num_nodes=2", "run_dir=slurm") == [0, 0]
    assert_same_run("slurm", "local")
    assert srun(*TINY_PAPI, "trainer.devices=2", "run_dir=one", machines=1) == [0, 0]
    assert_same_run("one", "local")


def test_the_cpu_is_joined_by_gloo_though_there_is_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: True)
    assert backend({"accelerator": "cpu"}) == "gloo"
    assert backend({"accelerator": "auto"}) == "cpu:gloo,cuda:nccl"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["trainer.num_nodes=1"], "trainer.devices=1 trainer.num_nodes=2"),
        (["trainer.num_nodes=2", "data_dir=nowhere"], "Cannot download"),
        (["trainer.num_nodes=2", "-m"], "start one run"),
    ],
)
def test_every_task_ends_with_the_refusal(cifar_dir, arguments, words):
    assert srun(*TINY_PAPI, *arguments) == [2, 2]
    assert all(words in Path(f"task_{task}.log").read_text("utf-8") for task in range(2))


@pytest.mark.parametrize("shell", [{}, {"SLURM_JOB_NAME": "bash"}, {"SLURM_PTY_PORT": "1"}])
def test_a_batch_script_or_an_interactive_shell_is_one_process(run, cifar_dir, monkeypatch, shell):
    variables = {"SLURM_NTASKS": "4", "SLURM_PROCID": "0", "SLURM_JOB_ID": "1"}
    for name, value in (variables | (shell and shell | {"SLURM_STEP_NUM_TASKS": "4"})).items():
        monkeypatch.setenv(name, value)
    assert run(train, *TINY_PAPI).status == 0


def test_a_sweep_through_submitit_ends_its_sound_jobs_and_names_a_failed_one(run, cifar_dir):
    sweep = "-m", "hydra/launcher=submitit_local", "hydra.sweep.dir=s", "partial_rate=2,0.3"
    outcome = run(train, *TINY_PAPI, *sweep)
    outcome.assert_refused("partial_rate-2 failed", "partial_rate is 2")
    assert results("s/partial_rate-0.3")["epochs"] == 2
    assert any("epoch 2: " in log.read_text("utf-8") for log in Path("s/.submitit").rglob("*.err"))
