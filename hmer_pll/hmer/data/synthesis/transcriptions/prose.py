"""Runs of prose. They need only look like it, since a reading gives their box and no words."""

from functools import cache
from pathlib import Path
from random import Random

_ALONE = 15  # so many of the first words may be a run by themselves
_OPENINGS = ("1.", "2.", "3)", "4.", "7.", "12.", "(a)", "b)", "(ii)", "Q5:")


@cache
def _words() -> list[str]:
    return Path(__file__).with_name("words.txt").read_text("utf-8").split()


def prose(count: int, opens: bool, random: Random) -> list[str]:
    """So many words, with their marks. A run that `opens` its line may have a number before it."""
    words = random.choices(_words() if count > 1 else _words()[:_ALONE], k=count)
    for n, word in enumerate(words if count > 1 else ()):
        if (chance := random.random()) < 0.2:  # so that the list is not learnt by heart
            words[n] = word[: len(word) // 2] + random.choice(_words())[-4:].lower()
        elif chance < 0.3:
            words[n] = random.choice([f"{word},", f"{word}.", f"({word})", word.title()])
        elif chance < 0.34 and 0 < n < count - 1:
            words[n] = str(random.randrange(1, random.choice([10, 100, 2100])))
    words[-1] = words[-1].rstrip(",.") + random.choice(["", "", "", "", ".", ":", ",", "?"])
    if opens and random.random() < 0.6:
        words[0] = words[0].capitalize()
    words = [word.upper() for word in words] if random.random() < 0.02 < count - 2 else words
    return [random.choice(_OPENINGS), *words] if opens and random.random() < 0.2 else words
