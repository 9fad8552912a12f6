"""python -m benchmarks.api [--checkpoint FILE] [--clients 16] [--seconds 60] FOLDER

Starts `serve` on this machine, and has clients send it the folder's first pictures without a pause.
"""

import argparse
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import psutil
import requests

_PICTURES = 32
_SAMPLES = 4  # of the server's memory


def answer(url: str, picture: Path) -> tuple[int, object]:
    with requests.Session() as session:
        session.trust_env = False  # no proxy
        response = session.post(f"{url}v1/predict", files={"file": ("a", picture.read_bytes())})
    return response.status_code, response.json()


def client(url: str, expected: dict[Path, object], seed: int, until: float) -> Counter[str]:
    outcomes, random = Counter[str](), Random(seed)
    while time.perf_counter() < until:
        status, body = answer(url, picture := random.choice([*expected]))
        outcomes[
            "errors" if status != 200 else "own" if body == expected[picture] else "other"
        ] += 1
    return outcomes


def load(url: str, server: psutil.Process, folder: Path, clients: int, seconds: float) -> str:
    """Put the server under load. Uploads have one name, so only its picture tells an answer."""
    alone = {picture: answer(url, picture) for picture in sorted(folder.iterdir())[:_PICTURES]}
    expected = {picture: body for picture, (status, body) in alone.items() if status == 200}
    began, memory = time.perf_counter(), [server.memory_info().rss]
    with ThreadPoolExecutor(clients) as pool:
        runs = [pool.submit(client, url, expected, n, began + seconds) for n in range(clients)]
        for _ in range(_SAMPLES):
            time.sleep(seconds / _SAMPLES)
            memory.append(server.memory_info().rss)
        total = sum((run.result() for run in runs), Counter[str]())
    return (
        f"{total.total()} requests, {total.total() / (time.perf_counter() - began):.1f} a second: "
        f"{total['errors']} errors, {total['other']} answers that differ from the picture's alone. "
        f"Memory in MB, at even intervals: {', '.join(f'{held / 1e6:.0f}' for held in memory)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--checkpoint", default="bundled")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    command = [sys.executable, "-m", "hmer_pll.serve", "--checkpoint", options.checkpoint]
    with subprocess.Popen([*command, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url, process = server.stdout.readline().split()[2], psutil.Process(server.pid)
            print(load(url, process, options.folder, options.clients, options.seconds))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
