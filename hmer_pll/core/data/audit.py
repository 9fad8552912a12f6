"""What is found while a dataset is read: its faulty rows, and notes for the results."""

import logging
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field

from hmer_pll.core.errors import Fault, InputError, list_faults, refuse_faults

log = logging.getLogger(__name__)

SKIP_REMEDY = "Correct these rows, or leave them out: data.skip_invalid=true."


@dataclass
class Audit:
    faults: list[Fault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    shared: int = 0  # training images that left, because a scored split has them too
    checking: bool = False  # for `check`: go on past faults, and keep every sample's record

    def settle_faults(self, splits: Mapping[str, Sized], skip_invalid: bool) -> None:
        """Refuse the data for its `faults`, or go on with the sound rows of its `splits`."""
        self.faults[:] = sorted(set(self.faults), key=lambda f: (f.file, f.line or 0, f.message))
        unseen = [] if self.checking else self.faults  # `check` lists them itself
        if empty := [name for name, rows in splits.items() if not len(rows)]:
            if not self.faults:
                raise InputError(f"The {empty[0]} split has no rows. Is its file only a header?")
            remedy = f"No row of {empty[0]} is sound. Do its files belong together?"
            refuse_faults(unseen, remedy)
            raise InputError(remedy)
        if not skip_invalid:
            refuse_faults(unseen, SKIP_REMEDY)
        if unseen:
            log.warning("Left out:\n%s", list_faults(unseen))
            self.notes.append(f"Rows with a fault, left out: {len(unseen)}.")

    def note_shared(self, names: Sequence[str], left: int) -> None:
        """Note the training images that a scored split has too. `left` counts the others."""
        if not left:
            raise InputError(
                "Every training image is in the validation or test split too, which leaves nothing "
                "to train on. Score other images, or score these afterwards with evaluate."
            )
        self.shared = len(names)
        if names:
            self.notes.append(
                f"Training images that a validation or test split has too, left out: {len(names)}, "
                f"such as {min(names)}."
            )
