"""Reading a process's place from the variables that `srun` sets."""

import os

from hmer_pll.core.errors import InputError


def tasks() -> int:
    """How many tasks `srun` has started with this one. A batch script or a shell is one."""
    shell = "SLURM_PTY_PORT" in os.environ or os.getenv("SLURM_JOB_NAME") in ("bash", "interactive")
    if shell and os.getenv("SLURM_TASK_PID") != str(os.getpid()):
        return 1
    return int(os.getenv("SLURM_STEP_NUM_TASKS", 1))


def as_torchrun_sets_them() -> dict[str, str]:
    # Its constructor refuses `srun -n 4`, which has no --ntasks-per-node.
    from lightning.fabric.plugins.environments.slurm import SLURMEnvironment

    slurm, nodes = os.environ, int(os.environ["SLURM_STEP_NUM_NODES"])
    if "," in slurm.get("SLURM_STEP_TASKS_PER_NODE", "") or tasks() % nodes:
        raise InputError("The machines have different numbers of tasks. Use --ntasks-per-node.")
    machines = slurm.get("SLURM_STEP_NODELIST") or slurm.get("SLURM_NODELIST", "127.0.0.1")
    step = 10 * int(slurm.get("SLURM_JOB_ID", 0)) + int(slurm.get("SLURM_STEP_ID", 0))
    return {
        "MASTER_ADDR": slurm.get("MASTER_ADDR")
        or SLURMEnvironment.resolve_root_node_address(machines),
        "MASTER_PORT": slurm.get("MASTER_PORT", str(15000 + step % 10000)),
        "WORLD_SIZE": str(tasks()),
        "RANK": slurm["SLURM_PROCID"],
        "GROUP_RANK": slurm["SLURM_NODEID"],
        "LOCAL_RANK": slurm["SLURM_LOCALID"],
        "LOCAL_WORLD_SIZE": str(tasks() // nodes),
    }
