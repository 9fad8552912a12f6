"""Partial labels from users' files: a folder of images, and perhaps a sheet of candidates."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from hmer_pll.core.data.hashes import picture_hash
from hmer_pll.core.data.survey import Described, Record, describe_pixels
from hmer_pll.core.errors import FileError, InputError, require
from hmer_pll.core.io.folders import Listing, skipped_note
from hmer_pll.core.io.images import (
    FORMATS,
    JPEG_SUFFIXES,
    MAX_FILE_PIXELS,
    ImageFile,
    every_file,
    for_each_file,
)
from hmer_pll.core.io.names import without_extension
from hmer_pll.core.review.label_file import label_file
from hmer_pll.pll.data.candidates import Uniform
from hmer_pll.pll.data.datamodule import PartialLabelData
from hmer_pll.pll.data.formats.answers import (
    Answer,
    as_tensors,
    classes_of,
    from_folders,
    read_answers,
)
from hmer_pll.pll.data.formats.label_rules import CURRENT, RULES, Rules
from hmer_pll.pll.data.images import FilePixels, ImageSet, record, squared

# Up to this, the scaled images are decoded once and kept. Splitting them needs as much again.
_BYTES_KEPT = 200 * 10**6

Entry = tuple[Answer, ImageFile]
MakeSet = partial[ImageSet]  # which has the images, and lacks their names and labels


def _described(file: ImageFile) -> Described:
    return describe_pixels(np.asarray(file.read("RGB")))


@dataclass(kw_only=True, eq=False)
class ImageFiles(PartialLabelData):
    """Images from a folder. The settings are described in conf/data/image_files.yaml."""

    # ImageNet's, which pretrained backbones expect.
    mean = (0.485, 0.456, 0.406)
    std = (0.229, 0.224, 0.225)

    images: str | Path | None = None
    candidates: str | Path | None = None
    test_images: str | Path | None = None
    test_candidates: str | Path | None = None
    classes: Sequence[str | int] | None = None
    size: int = 32
    candidate_sets: Uniform = field(default_factory=lambda: Uniform(None))
    encoding: str = "utf-8"
    skip_invalid: bool = False
    max_pixels: int = 2_000_000
    max_file_pixels: int = MAX_FILE_PIXELS

    def __post_init__(self) -> None:
        super().__post_init__()
        fits = self.size > 0 and self.size**2 <= self.max_pixels
        expected = f"above 0, and its square within data.max_pixels={self.max_pixels}"
        require(fits, "data.size", self.size, expected)
        self._entries_read: dict[str, list[Entry]] = {}

    @property
    def _rules(self) -> Rules:
        return RULES[CURRENT if self.new_files else self.label_rules]

    def read(self, training: bool) -> tuple[dict[str, ImageSet], list[str]]:
        entries = self._entries(training)
        paths = [file.path.lower() for of_set in entries.values() for _, file in of_set]
        keep = len(paths) * self.size**2 * 3 <= _BYTES_KEPT
        mixed = len({path.endswith(JPEG_SUFFIXES) for path in paths}) > 1
        sound = {name: self._sound_images(of_set, keep, mixed) for name, of_set in entries.items()}
        self.audit.settle_faults(entries, self.skip_invalid)
        self._entries_read = entries if self.audit.checking else {}

        learnt = (answer for name in entries if name != "test" for answer, _ in entries[name])
        listed = list(map(str, self.classes or ()))
        classes = classes_of(learnt, listed) if training else self.known_classes
        answers = {name: [answer for answer, _ in of_set] for name, of_set in entries.items()}
        sets = {n: self._image_set(n, answers[n], sound[n], classes) for n in entries}
        for split, own in sets.items():
            for name, (answer, file) in zip(own.names, entries[split], strict=True):
                self.origins[split, name] = answer.image, file
        return sets, classes

    def _entries(self, training: bool) -> dict[str, list[Entry]]:
        """Each split's images. What is named for the test split replaces the others' test rows."""
        has_test = self.test_images or self.test_candidates
        found: defaultdict[str, list[Entry]] = defaultdict(list, {"train": []} if training else {})
        if training or not has_test:
            for entry in self._read_part(self.images, self.candidates, "train"):
                found[entry[0].split].append(entry)
        if has_test:
            part = self._read_part(self.test_images or self.images, self.test_candidates, "test")
            found["test"] = [entry for entry in part if entry[0].split == "test"]
        wanted = ("train", "val", "test") if training else ("test",)
        return {name: found[name] for name in wanted if name in found}

    def _read_part(
        self, images: str | Path | None, candidates: str | Path | None, split: str
    ) -> Iterator[Entry]:
        if images is None:
            raise InputError("Name your images: data.images=DIR data.candidates=FILE.")
        folder = Path(images)
        listing = self._listing(folder)
        names = list(listing.images)
        if candidates is None:
            answers, given = from_folders(folder, names, split, self.audit.faults), False
        else:
            classes = self.inherited.get("classes", []), list(map(str, self.classes or ()))
            path, faults = Path(candidates), self.audit.faults
            sheet = read_answers(path, self.encoding, faults)
            answers, columns = self._rules.from_sheet(path, sheet, names, split, faults, *classes)
            if (given := columns.give_candidates) and split == "train":
                cells = columns.cells(sheet.separator, range(len(sheet.header)))
                self.label_file = label_file(path, self.encoding, [cells])
            if unused := set(names) - {answer.image for answer in answers}:
                self.audit.notes.append(
                    f"Images of {folder.name} with no sound row in {path.name}, left out: "
                    f"{len(unused)}, such as {min(unused)}."
                )
        for answer in answers:
            # A test image needs no candidates to be scored.
            if answer.candidates or (answer.label and (not given or answer.split == "test")):
                file, page = listing.images[answer.image]
                yield answer, ImageFile(str(folder / file), self.max_file_pixels, page=page)
            else:
                missing = "an empty candidate set" if given else "no label"
                self.audit.faults.append(answer.fault(f"{answer.image} has {missing}"))

    def _listing(self, folder: Path) -> Listing:
        listing = self._rules.list_folder(folder)
        notes = [skipped_note(folder.name, listing.skipped)] if listing.skipped else []
        if not listing.images:
            state = f"has no {FORMATS} image" if folder.is_dir() else "is no folder"
            problem = f"{folder} {state}. Name the folder that holds the images."
            raise InputError(" ".join([problem, *notes]))
        self.audit.notes += [note for note in notes if note not in self.audit.notes]
        return listing

    def _sound_images(self, entries: list[Entry], keep: bool, mixed: bool) -> MakeSet:
        """The scaled images and their digests. An unreadable one leaves `entries`, as a fault."""

        def decode(entry: Entry) -> tuple[NDArray[np.uint8], bytes, bytes]:
            scaled = squared(file := entry[1], self.size)
            # A JPEG is decoded at a reduced size, and so scales otherwise than its copy as a PNG.
            digest, _ = _described(file) if mixed else describe_pixels(scaled)
            return scaled, digest, picture_hash(file)

        kept = np.empty((len(entries) if keep else 0, self.size, self.size, 3), np.uint8)
        sound: list[Entry] = []
        digests, hashes = [], []
        for entry, result in zip(entries, for_each_file(decode, entries), strict=True):
            if isinstance(result, FileError):
                self.audit.faults.append(entry[0].fault(f"{entry[0].image} {result.problem}"))
                continue
            if keep:
                kept[len(sound)] = result[0]
            sound.append(entry)
            digests.append(result[1])
            hashes.append(result[2])
        entries[:] = sound
        files = FilePixels([file for _, file in sound], self.size)
        pixels = torch.from_numpy(kept[: len(sound)]) if keep else files
        return partial(ImageSet, pixels=pixels, digests=digests, hashes=hashes)

    def _image_set(
        self, name: str, answers: Sequence[Answer], make: MakeSet, classes: list[str]
    ) -> ImageSet:
        labels, votes = as_tensors(answers, classes)
        self._note_labels(name, answers, set(classes))
        names = [without_extension(answer.image) for answer in answers]
        if len(set(names)) < len(names):  # a.png beside a.jpg
            names = [answer.image for answer in answers]
        given = None if votes is None else votes > 0
        return make(names, labels=labels, candidates=given, votes=votes)

    def _note_labels(self, name: str, answers: Sequence[Answer], classes: set[str]) -> None:
        labelled = [answer for answer in answers if answer.label]
        if 0 < len(labelled) < len(answers):
            self.audit.notes.append(
                f"{name}: accuracy is over the {len(labelled)} images with a label."
            )
        if outside := [a.image for a in labelled if a.candidates and a.label not in a.candidates]:
            self.audit.notes.append(
                f"{name}: {len(outside)} labels are not among their image's candidates, such as "
                f"that of {outside[0]}."
            )
        if foreign := {n for a in answers for n in (a.label, *a.candidates)} - classes - {""}:
            self.audit.notes.append(
                f"{name}: the model has no class {', '.join(sorted(foreign)[:10])}, so it cannot "
                "be right there."
            )

    def records(self) -> Iterator[Record]:
        for name, entries in self._entries_read.items():
            described = every_file(lambda e: (picture_hash(e[1]), _described(e[1])), entries)
            for (answer, _), found in zip(entries, described, strict=True):
                yield record(name, answer.image, *found, answer.label, sorted(answer.candidates))
