"""What a model has seen: each sample's hash, and what the sample was used for."""

from collections.abc import Callable, Sequence
from itertools import chain
from operator import itemgetter

import numpy as np
import torch
from torch import Tensor

from hmer_pll.core.data.hashes import BYTES, find_copies
from hmer_pll.core.io.images import Source, for_each_file

UNSEEN, VALIDATED, TRAINED = range(3)
Seen = dict[bytes, int]


def merged(*parts: Seen) -> Seen:
    """Each hash with its highest use."""
    return dict(sorted(chain(*(part.items() for part in parts)), key=itemgetter(1)))


def uses_of(hashes: Sequence[bytes], seen: Seen) -> list[int]:
    """The highest use that was made of each sample, or of a copy of it."""
    uses, others = list(seen.values()), [one for one in hashes if seen.get(one) != TRAINED]
    copies = zip(others, find_copies(others, list(seen)), strict=True)
    found = {one: max((uses[n] for n in places), default=UNSEEN) for one, places in copies}
    return [found.get(one, TRAINED) for one in hashes]


def uses_of_images(
    sources: Sequence[Source], hash_of: Callable[[Source], bytes], seen: Seen
) -> list[int]:
    """`uses_of` for image files. An image that cannot be read counts as unseen."""
    found = for_each_file(hash_of, sources)
    return uses_of([one if isinstance(one, bytes) else bytes(BYTES) for one in found], seen)


def packed(seen: Seen, at_start: Seen) -> Tensor:
    """A checkpoint's table: a hash, its use, and its use before this run, in no telling order."""
    rows = b"".join(one + bytes([seen[one], at_start.get(one, UNSEEN)]) for one in sorted(seen))
    return torch.tensor(np.frombuffer(rows, np.uint8).reshape(-1, BYTES + 2))


def unpacked(table: Tensor | None, at_start: bool = False) -> Seen:
    rows = () if table is None else map(bytes, table.cpu().numpy())
    return {row[:BYTES]: use for row in rows if (use := row[BYTES + at_start])}
