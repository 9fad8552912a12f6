"""The findings, for people. Every fault is listed; of the rest, check.json has the whole."""

from collections.abc import Iterator, Sequence
from typing import Any

from hmer_pll.runtime.training.check.findings import Findings

_SHOWN = 10


def summary(found: Findings) -> Iterator[str]:
    """The lines to print."""
    for name, of_set in found["sets"].items():
        ranges = (
            "{} {least} to {most} (median {median})".format(key.replace("_", " "), **of_set[key])
            for key in ("height", "width", "label_length")
        )
        yield f"{name}: {of_set['samples']} samples; {', '.join(ranges)}"
    counts = [f"{name} ({n})" for name, n in found["frequencies"].get("train", {}).items()]
    if counts:
        yield f"\nTraining has {len(counts)} tokens or classes."
        yield f"  commonest: {'  '.join(counts[:_SHOWN])}"
    if counts[_SHOWN:]:
        yield f"  rarest: {'  '.join(counts[_SHOWN:][-_SHOWN:])}"
    for name, symbols in found["untrained"].items():
        yield f"  only in {name}: {' '.join(symbols)}"

    alike = [group for group in found["duplicates"] if group["same_label"]]
    differing = [group for group in found["duplicates"] if not group["same_label"]]
    yield from _groups("occur more than once, with one label", alike)
    yield from _groups("occur more than once, with different labels", differing)
    yield from _groups("are in training and in a scored set too", found["shared"])
    if found["notes"]:
        yield ""
    yield from (f"Note: {note}" for note in found["notes"])
    yield f"\nFaults: {len(found['problems']) or 'none'}"
    for problem in found["problems"]:
        place = [problem["file"], problem["line"] and f"line {problem['line']}"]
        yield f"  {', '.join(filter(None, place)) or 'all'}: {problem['message']}"
    if found["fingerprint"]:
        yield f"\nFingerprint: {found['fingerprint']}"


def _groups(what: str, groups: Sequence[dict[str, Any]]) -> Iterator[str]:
    if groups:
        yield f"\nImages that {what}: {len(groups)}"
    for group in groups[:_SHOWN]:
        yield "  " + " = ".join(f"{one['name']} ({one['set']})" for one in group["images"][:4])
    if groups[_SHOWN:]:
        yield "  ... check.json lists them all."
