"""Seeded damage to text, for property tests."""

import random


def mutations(seeds, pieces, count):
    """Each is a seed with a few parts deleted, repeated, or replaced by one of `pieces`."""
    rng = random.Random(0)
    for _ in range(count):
        text = rng.choice(seeds)
        for _ in range(rng.randint(1, 5)):
            start = rng.randrange(len(text) + 1)
            end = start + rng.choice([0, 0, 1, 1, 3, 12])
            middle = rng.choice([text[:0], text[start:end] * 3, *rng.choices(pieces, k=4)])
            text = text[:start] + middle + text[end:]
        yield text
