"""How many cores work may be shared among. This file needs no PyTorch."""

import os
import sys

_MOST = 8  # a worker may have its own model, and a container may show cores that are not its own


def workers_for(jobs: int) -> int:
    """A worker for each core that this process may use, as long as each gets two jobs."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return max(min(cores, jobs // 2, _MOST), 1)
