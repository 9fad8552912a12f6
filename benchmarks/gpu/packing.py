"""Wheels and data for a machine with no network."""

import subprocess
import sys
import tarfile
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

# What any CUDA machine has, with all that these need. W&B is imported only by its logger.
_NOT_PACKED = ("torch", "torchvision", "numpy", "scipy", "matplotlib", "pillow", "wandb")
_PLATFORMS = [f"--platform=manylinux_2_{minor}_x86_64" for minor in range(17, 35)]
_DATA = {
    "reader": ["crohme-inkml", "symbols", "typeset/formulas.txt"],
    "can_crohme": ["crohme"],
    "papi_cifar10": ["cifar-10-batches-py"],
}


def needed(package: str, present: Iterable[str]) -> dict[str, str]:
    """The installed versions of all that a package needs, beyond what is `present`."""
    skipped, found, waiting = set(map(canonicalize_name, present)), dict[str, str](), [package]
    while waiting:
        for one in map(Requirement, metadata.requires(waiting.pop()) or []):
            name = canonicalize_name(one.name)
            if name not in {*skipped, *found} and (
                not one.marker or one.marker.evaluate({"extra": ""})
            ):
                found[name] = metadata.version(name)
                waiting.append(name)
    return found


def pack(out: Path, data_dir: Path, python: str, has: list[str], only: list[str] | None) -> None:
    """Write an archive of each experiment's data, so that a small transfer can take just one."""
    pins = [f"{name}=={v}" for name, v in needed("hmer_pll", [*_NOT_PACKED, *has]).items()]
    target = [f"--python-version={python}", "--platform=manylinux2014_x86_64", *_PLATFORMS]
    pip = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "--quiet",
        "--no-deps",
        f"--dest={out / 'wheels'}",
    ]
    subprocess.run([*pip, *target, *pins], check=True)
    for experiment, folders in _DATA.items():
        if not only or any(experiment in piece for piece in only):
            with tarfile.open(out / f"{experiment}.tar.xz", "w:xz") as archive:
                for folder in folders:
                    archive.add(data_dir / folder, folder)
    for path in sorted(out.iterdir()):
        size = sum(file.stat().st_size for file in ([path] if path.is_file() else path.iterdir()))
        print(f"{path}: {size / 2**20:.1f} MiB")
