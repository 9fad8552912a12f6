"""Run the CUDA tests, time both papers, and then train. docs/development.md has the method.

Each start works for --minutes, and goes on where the last one stopped. The figures are in
OUT/figures.json.
"""

import argparse
import json
import time
from pathlib import Path

from benchmarks.gpu.packing import pack
from benchmarks.gpu.pieces import Setting, pieces
from hmer_pll.core.io.files import write_text


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--data-dir", type=Path, default="data")
    parser.add_argument("--out", type=Path, default="outputs/gpu")
    parser.add_argument("--minutes", type=float, default=9.0, help="(default: 9)")
    parser.add_argument("--only", nargs="+", metavar="PIECE", help="the names' beginnings")
    parser.add_argument("--small", action="store_true", help="a few steps of each, on the CPU")
    parser.add_argument("--pack", type=Path, metavar="DIR", help="for a machine with no network")
    parser.add_argument("--python", default="3.12", help="that machine's version (default: 3.12)")
    parser.add_argument("--has", nargs="+", default=[], help="packages that it has already")
    options = parser.parse_args()
    if options.pack:
        pack(options.pack, options.data_dir, options.python, options.has, options.only)
        return

    file, deadline = options.out / "figures.json", time.monotonic() + 60 * options.minutes
    figures = json.loads(file.read_bytes()) if file.exists() else {}
    setting = Setting(options.data_dir.absolute(), options.out.absolute(), options.small, deadline)
    for name, work in pieces(setting).items():
        if figures.get(name, {}).get("done") or not name.startswith(tuple(options.only or [""])):
            continue
        if setting.seconds_left() < 60:
            print(f"The time is up before {name}. Start this command again to go on.")
            break
        figures[name] = work()
        write_text(file, json.dumps(figures, indent=2) + "\n")
        print(name, json.dumps(figures[name]), flush=True)
    if failed := [name for name, own in figures.items() if "error" in own]:
        raise SystemExit(f"These failed: {', '.join(failed)}. Their logs are in {options.out}.")


if __name__ == "__main__":
    main()
