"""Partial labels from users' files: a folder of images, and perhaps a sheet of candidates."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from hmer_pll.core.data.survey import Record, describe_pixels
from hmer_pll.core.errors import FileError, InputError, require
from hmer_pll.core.io.folders import Listing, list_folder, skipped_note
from hmer_pll.core.io.images import (
    FORMATS,
    JPEG_SUFFIXES,
    MAX_FILE_PIXELS,
    ImageFile,
    for_each_file,
)
from hmer_pll.core.io.names import without_extension
from hmer_pll.core.io.rules import is_of_first_release, with_file_rules
from hmer_pll.core.predictor import Predictor
from hmer_pll.pll.data.candidates import Uniform
from hmer_pll.pll.data.datamodule import PartialLabelData
from hmer_pll.pll.data.formats.answers import (
    Answer,
    as_tensors,
    from_folders,
    from_sheet,
    read_answers,
)
from hmer_pll.pll.data.images import FilePixels, ImageSet, record, squared

# Up to this, the scaled images are decoded once and kept. Splitting them needs as much again.
_BYTES_KEPT = 200 * 10**6
_FIRST_RELEASES_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")

Entry = tuple[Answer, ImageFile]


def _is_jpeg(file: ImageFile) -> bool:
    return file.path.lower().endswith(JPEG_SUFFIXES)


@dataclass(kw_only=True, eq=False)
class ImageFiles(PartialLabelData):
    """The settings are described in conf/data/image_files.yaml."""

    # ImageNet's, which pretrained backbones expect.
    mean = (0.485, 0.456, 0.406)
    std = (0.229, 0.224, 0.225)

    images: str | Path | None = None
    candidates: str | Path | None = None
    test_images: str | Path | None = None
    test_candidates: str | Path | None = None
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
        self._as_first_release = self._new_images = False

    def prepare_with(self, predictor: Predictor[Any, Any]) -> None:
        self._new_images = True  # and not those of the checkpoint's run

    def load_splits(self) -> None:
        self._as_first_release = is_of_first_release(self.inherited, False) and not self._new_images
        super().load_splits()
        if self.mode.trains and not self._as_first_release:
            self.spec = with_file_rules(self.spec)

    def read(self, training: bool) -> tuple[dict[str, ImageSet], list[str]]:
        entries = self._entries(training)
        keep = sum(map(len, entries.values())) * self.size**2 * 3 <= _BYTES_KEPT
        mixed = len({_is_jpeg(file) for of_set in entries.values() for _, file in of_set}) > 1
        pixels = {name: self._sound_pixels(of_set, keep, mixed) for name, of_set in entries.items()}
        self.audit.settle_faults(
            {name: len(of_set) for name, of_set in entries.items()}, self.skip_invalid
        )
        self._entries_read = entries if self.audit.checking else {}

        # Where candidates are given, no true label has a say in what the classes are.
        learnt = [answer for name in entries if name != "test" for answer, _ in entries[name]]
        found = {name for answer in learnt for name in answer.candidates or [answer.label]}
        classes = sorted(found) if training else self.known_classes
        if training and len(classes) < 2:
            raise InputError(f"The only class is {classes[0]}. Join an image's candidates with |.")
        answers = {name: [answer for answer, _ in of_set] for name, of_set in entries.items()}
        return {n: self._image_set(n, answers[n], *pixels[n], classes) for n in entries}, classes

    def _entries(self, training: bool) -> dict[str, list[Entry]]:
        """What is named for the test split takes the place of the test rows among the others."""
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
            known = self.inherited.get("classes", [])
            path, faults = Path(candidates), self.audit.faults
            sheet = read_answers(path, self.encoding, faults)
            answers, given = from_sheet(
                path, sheet, names, split, faults, known, self._as_first_release
            )
            if unused := set(names) - {answer.image for answer in answers}:
                self.audit.notes.append(
                    f"Images of {folder.name} with no sound row in {Path(candidates).name}, left "
                    f"out: {len(unused)}, such as {min(unused)}."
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
        if self._as_first_release:
            listing = list_folder(folder, _FIRST_RELEASES_SUFFIXES)
            listing.images = {name: at for name, at in listing.images.items() if not at[1]}
        else:
            listing = list_folder(folder)
        notes = [skipped_note(folder.name, listing.skipped)] if listing.skipped else []
        if not listing.images:
            state = f"has no {FORMATS} image" if folder.is_dir() else "is no folder"
            problem = f"{folder} {state}. Name the folder that holds the images."
            raise InputError(" ".join([problem, *notes]))
        self.audit.notes += [note for note in notes if note not in self.audit.notes]
        return listing

    def _sound_pixels(
        self, entries: list[Entry], keep: bool, mixed: bool
    ) -> tuple[torch.Tensor | FilePixels, list[bytes]]:
        """With their digests. An entry whose image cannot be read is taken out, as a fault."""

        def decode(entry: Entry) -> tuple[NDArray[np.uint8], bytes]:
            scaled = squared(entry[1], self.size)
            # A JPEG is decoded at a reduced size, and so scales otherwise than its copy as a PNG.
            return scaled, describe_pixels(np.asarray(entry[1].read("RGB")) if mixed else scaled)[0]

        pixels = np.empty((len(entries) * keep, self.size, self.size, 3), np.uint8)
        sound: list[Entry] = []
        digests = []
        for entry, result in zip(entries, for_each_file(decode, entries), strict=True):
            if isinstance(result, FileError):
                self.audit.faults.append(entry[0].fault(f"{entry[0].image} {result.problem}"))
                continue
            if keep:
                pixels[len(sound)] = result[0]
            sound.append(entry)
            digests.append(result[1])
        entries[:] = sound
        if keep:
            return torch.from_numpy(pixels[: len(sound)]), digests
        return FilePixels([file for _, file in sound], self.size), digests

    def _image_set(
        self,
        name: str,
        answers: Sequence[Answer],
        pixels: torch.Tensor | FilePixels,
        digests: list[bytes],
        classes: list[str],
    ) -> ImageSet:
        labels, votes = as_tensors(answers, classes)
        self._note_labels(name, answers, set(classes))
        names = [without_extension(answer.image) for answer in answers]
        if len(set(names)) < len(names):  # a.png beside a.jpg
            names = [answer.image for answer in answers]
        given = None if votes is None else votes > 0
        return ImageSet(names, pixels, labels, candidates=given, digests=digests, votes=votes)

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
            described = for_each_file(
                lambda entry: describe_pixels(np.asarray(entry[1].read("RGB"))), entries
            )
            for (answer, _), found in zip(entries, described, strict=True):
                if isinstance(found, FileError):
                    raise found
                yield record(name, answer.image, found, answer.label, sorted(answer.candidates))
