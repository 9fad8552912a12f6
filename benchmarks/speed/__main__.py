"""Time us and the official code in turns, on the same samples. docs/results.md has the method."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean

import torch

from benchmarks.speed import official_can, official_papi, ours
from benchmarks.speed.contest import OFFICIAL, Machine, Side, Turn, contest, matmul_rate, tabulate
from benchmarks.speed.rounds import formula_rounds, image_rounds
from hmer_pll.core.compute.precision import has_fast_bf16

# The options that each task needs.
_TASKS = {
    "can-training": ["can"],
    "can-reading": ["can", "checkpoint"],
    "papi-training": ["papi"],
    "papi-views": ["papi"],
}


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    folder = lambda typed: Path(typed).expanduser().absolute()  # noqa: E731
    parser.add_argument("--can", type=folder, help="a clone of github.com/LBH1024/CAN")
    parser.add_argument("--papi", type=folder, help="a clone of github.com/AlphaXia/PaPi")
    parser.add_argument("--checkpoint", type=folder, help="of can_crohme, for can-reading")
    parser.add_argument("--data-dir", type=folder, default="data")
    parser.add_argument("--tasks", nargs="+", choices=_TASKS, help="default: all that can run")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--length", type=int, help="times a round's batches; default: 1, CUDA 20")
    options = parser.parse_args()
    for clone, file in ((options.can, "models/can.py"), (options.papi, "utils/model.py")):
        if clone and not (clone / file).is_file():
            parser.error(f"{clone} has no {file}. Name a clone of the official code.")
    possible = [task for task, needs in _TASKS.items() if all(vars(options)[n] for n in needs)]
    if lacking := [task for task in options.tasks or [] if task not in possible]:
        parser.error(f"{lacking[0]} needs --{' and --'.join(_TASKS[lacking[0]])}.")
    if not possible:
        parser.error("Name a clone with --can or --papi.")
    options.tasks = options.tasks or possible
    options.length = options.length or (20 if options.device == "cuda" else 1)
    return options


def _run(task: str, options: argparse.Namespace, matmul: dict[str, float]) -> None:
    machine, crohme = Machine(options.device, options.threads), options.data_dir / "crohme"
    experiment = "can_crohme" if task.startswith("can") else "papi_cifar10"
    config = ours.compose([f"experiment={experiment}", f"data_dir={options.data_dir}"])
    sides: dict[str, Callable[[Machine], Side]]
    if task == "can-training":
        rounds = formula_rounds(config, options.rounds, 4 * options.length)
        sides = {OFFICIAL: partial(official_can.Training, options.can, crohme)}
        sides |= {f"ours {p}": partial(ours.Training, config, p) for p in matmul}
    elif task == "can-reading":
        rounds = formula_rounds(config, options.rounds, None)
        sides = {OFFICIAL: partial(official_can.Reading, options.can, crohme, options.checkpoint)}
        sides |= {f"ours {p}": partial(ours.Reading, config, options.checkpoint, p) for p in matmul}
    elif task == "papi-training":
        rounds = image_rounds(config, options.rounds, options.length, trained=True)
        sides = {OFFICIAL: partial(official_papi.Training, options.papi)}
        sides |= {f"ours {p}": partial(ours.Training, config, p) for p in matmul}
    else:
        machine, rounds = Machine("cpu", 1), image_rounds(config, options.rounds, 10, trained=False)
        sides = {OFFICIAL: partial(official_papi.Views, options.papi)}
        sides |= {"ours fp32": partial(ours.Views, config)}
    turns = contest(sides, rounds, machine)
    print(f"\n{task}, {machine.device}, {machine.threads} threads\n")
    print(tabulate(turns, rounds, matmul), flush=True)
    if task == "can-reading":
        _compare_readings(turns)


def _compare_readings(turns: dict[str, list[Turn]]) -> None:
    read = {side: {k: v for t in own for k, v in t.readings.items()} for side, own in turns.items()}
    for side, readings in read.items():
        same = sum(text == read[OFFICIAL][name] for name, text in readings.items())
        lengths = [len(text.split()) for text in readings.values()]
        print(
            f"{side}: {same} of {len(readings)} readings are the official code's; they have "
            f"{mean(lengths):.1f} tokens on average, and {max(lengths)} at most."
        )


def main() -> None:
    options = _options()
    torch.set_num_threads(options.threads)
    machine = Machine(options.device, options.threads)
    precisions = ["fp32", "bf16"] if has_fast_bf16(options.device) else ["fp32"]
    matmul = {precision: matmul_rate(precision, machine) for precision in precisions}
    rates = ", ".join(f"{precision} {rate / 1e9:.0f}" for precision, rate in matmul.items())
    print(f"torch {torch.__version__}. Matmul, GFLOP a second: {rates}.")
    if "bf16" not in matmul:
        print("This device has no native bf16, so that is not timed.")
    for task in options.tasks:
        _run(task, options, matmul)


if __name__ == "__main__":
    main()
