"""Joining labels to images, and finding all that is wrong with them before training starts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from hmer_pll.core.errors import Fault
from hmer_pll.hmer.data.formula import Formula, Pixels
from hmer_pll.hmer.data.labels import Label, match_labels, read_labels
from hmer_pll.hmer.data.vocabulary import MARKERS, Vocabulary


@dataclass
class Screening:
    """Lets sound rows through, and collects the faults of every set that it is shown."""

    encoding: str
    scale: float
    max_pixels: int
    max_tokens: int
    faults: list[Fault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def join(
        self,
        images: Mapping[str, Pixels],
        source: Path,
        label_file: Path,
        vocabulary: Vocabulary | None = None,
    ) -> list[Formula]:
        """The formulas, sorted by name. With a `vocabulary`, a token outside it is a fault."""
        labels = read_labels(label_file, self.faults, self.encoding)
        matched, unmatched = match_labels(labels, list(images), "image", self.faults)
        self.faults += [row.fault(f"{source.name} has no image {row.name}") for row in unmatched]
        if unlabelled := sorted(images.keys() - matched.keys()):
            self.notes.append(
                f"Images of {source.name} with no label, left out: {len(unlabelled)}, "
                f"such as {unlabelled[0]}."
            )
        formulas = []
        for name, label in matched.items():
            if problem := self._problem(label, images[name], vocabulary):
                self.faults.append(label.fault(f"{label.name} {problem}"))
            else:
                formulas.append(Formula(label.name, label.tokens, images[name]))
        return sorted(formulas, key=lambda formula: formula.name)

    def _problem(self, label: Label, pixels: Pixels, vocabulary: Vocabulary | None) -> str | None:
        if not label.tokens:
            return "has no transcription"
        if len(label.tokens) > self.max_tokens:
            return f"has {len(label.tokens)} tokens, more than data.max_tokens={self.max_tokens}"
        if (size := round(pixels.size * self.scale**2)) > self.max_pixels:
            return f"would have {size} pixels, more than data.max_pixels={self.max_pixels}"
        if markers := sorted(set(label.tokens) & set(MARKERS)):
            return f"has the token {markers[0]}, which only the model may use"
        if vocabulary is not None and (unknown := vocabulary.unknown(label.tokens)):
            return f"has tokens that the vocabulary lacks: {' '.join(unknown)}"
        return None
