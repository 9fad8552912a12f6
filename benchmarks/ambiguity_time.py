"""How much longer training takes with candidate sets than with exact labels.

python -m benchmarks.ambiguity_time experiment=can_crohme_ambiguous data_dir=data

It takes `train`'s settings. Both runs do one epoch on the CPU in fp32, a step each in turn, so that
whatever slows the machine slows both. They alternate in going first, because the second to meet a
batch's shapes is faster.
"""

import itertools
import sys
import time
from collections.abc import Iterator, Sequence

from hmer_pll.runtime.cli import command
from hmer_pll.runtime.cli.config import Config, run_with_hydra
from hmer_pll.runtime.cli.process_settings import tune_process
from hmer_pll.runtime.training.assembly import Assembly, assemble


def _epoch(run: Assembly) -> Iterator[float]:
    """The seconds of each step with its loading, and then of the epoch's metrics."""
    optimizer = run.method.make_optimizer(run.method.parameters())
    (callback := run.method.data_callback()).start(run.data, run.method)
    start = time.perf_counter()
    for batch in run.data.training_loader(0):
        optimizer.zero_grad()
        run.method.losses(batch)["loss"].backward()
        optimizer.step()
        yield time.perf_counter() - start
        start = time.perf_counter()
    callback.disambiguation(run.data, run.method)
    yield time.perf_counter() - start


def _in_turn(epochs: Sequence[Iterator[float]]) -> list[float]:
    """The seconds of each of two epochs, which have the same number of steps."""
    totals = [0.0, 0.0]
    for which in itertools.cycle((0, 1, 1, 0)):
        if (seconds := next(epochs[which], None)) is None:
            break
        totals[which] += seconds
    return totals


def _resolving(run: Assembly) -> float:
    start = time.perf_counter()
    run.method.data_callback().report(run.data, run.method.eval())
    return time.perf_counter() - start


def main(arguments: Sequence[str]) -> None:
    tune_process()
    configs: list[Config] = []
    for exact in (["partial_rate=0"], []):
        run_with_hydra(configs.append, "train", [*arguments, *exact])
    runs = [assemble(config) for config in configs]
    exact_epoch, epoch = _in_turn([_epoch(run) for run in runs])
    exact_end, end = map(_resolving, runs)
    epochs = configs[0]["trainer"]["max_epochs"]
    whole = (epochs * epoch + end) / (epochs * exact_epoch + exact_end)
    print(f"an epoch: {epoch:.1f} s against {exact_epoch:.1f} s, {epoch / exact_epoch:.3f}×")
    print(f"resolving at the end: {end:.1f} s; with {epochs} such epochs, {whole:.3f}×")


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
