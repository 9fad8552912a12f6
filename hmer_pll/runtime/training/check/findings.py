"""What a dataset's records add up to."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hmer_pll.core.data.hashes import originals
from hmer_pll.core.data.survey import Record

Findings = dict[str, Any]


def fingerprint(records: Iterable[Record]) -> str:
    """A digest of the images and labels. Order, names, sets and formats have no part in it."""
    each = (hashlib.sha256(record.digest + record.label.encode()).digest() for record in records)
    return hashlib.sha256(b"".join(sorted(each))).hexdigest()


def findings(records: Sequence[Record]) -> Findings:
    sets, copies = defaultdict(list), defaultdict(list)
    for record, original in zip(records, originals([r.hash for r in records]), strict=True):
        sets[record.set_name].append(record)
        copies[original].append(record)
    frequencies = {
        name: dict(Counter(s for record in of_set for s in record.symbols).most_common())
        for name, of_set in sets.items()
    }
    trained = frequencies.get("train", {}).keys()
    groups = [group for group in copies.values() if len(group) > 1]
    return {
        "samples": len(records),
        "fingerprint": fingerprint(records) if records else None,
        "sets": {name: _sizes(of_set) for name, of_set in sets.items()},
        "frequencies": frequencies,
        "untrained": {
            name: sorted(counts.keys() - trained)
            for name, counts in frequencies.items()
            if counts.keys() - trained
        },
        "duplicates": [_group(group) for group in groups],
        "shared": [_group(group) for group in groups if {r.set_name for r in group} > {"train"}],
    }


def _sizes(records: Sequence[Record]) -> dict[str, Any]:
    values = np.array([(*r.size, r.length or len(r.symbols)) for r in records])
    ranges = np.percentile(values, [0, 50, 100], axis=0, method="lower").T.tolist()
    return {"samples": len(records)} | {
        name: dict(zip(("least", "median", "most"), of_name, strict=True))
        for name, of_name in zip(("height", "width", "label_length"), ranges, strict=True)
    }


def _group(group: Sequence[Record]) -> dict[str, Any]:
    return {
        "same_label": len({record.label for record in group}) == 1,
        "images": [{"set": r.set_name, "name": r.name, "label": r.label} for r in group],
    }
