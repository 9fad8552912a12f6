"""CROHME, read from CAN's layout and downloaded where it is not in place."""

import logging
from dataclasses import dataclass
from pathlib import Path

from hmer_pll.core.download import download, git_blob_sha1
from hmer_pll.core.errors import InputError, refuse_faults
from hmer_pll.core.parts import register
from hmer_pll.hmer.data import can_layout
from hmer_pll.hmer.data.comer import read_archive
from hmer_pll.hmer.data.datamodule import FormulaData, Sets
from hmer_pll.hmer.data.screening import Screening
from hmer_pll.hmer.data.vocabulary import Vocabulary

log = logging.getLogger(__name__)

URL = (
    "https://raw.githubusercontent.com/Green-Wood/CoMER/"
    "ee15cdbe02467fd29f386fd554b4bc2185110fcc/data.zip"
)
CHECKSUM = "4f6b9856f8d9a26b885fe05a64546e2ff89ba253"
_CREDIT = (
    "Downloading CROHME, in the copy that CoMER's authors keep. It was written and labelled by the "
    "writers and organisers of the CROHME competitions (Mouchère and others). Its licence is "
    "CC BY-NC-SA: no commercial use."
)


@register("crohme")
@dataclass(kw_only=True, eq=False)
class Crohme(FormulaData):
    """The settings are described in conf/data/crohme.yaml."""

    data_dir: str | Path = "data"
    root: str | Path | None = None
    url: str = URL
    checksum: str = CHECKSUM
    encoding: str = "utf-8"
    skip_invalid: bool = False
    max_tokens: int = 1000
    max_pixels: int = 2_000_000
    max_file_pixels: int = 64_000_000
    max_archive_bytes: int = 32 * 2**30

    def read(self, vocabulary: Vocabulary | None, training: bool) -> tuple[Sets, Vocabulary]:
        root = Path(self.root or Path(self.data_dir) / "crohme")
        if not can_layout.sets_in(root):
            self._obtain(root)
        if vocabulary is None and (root / can_layout.DICTIONARY).exists():
            vocabulary = Vocabulary.from_file(root / can_layout.DICTIONARY, self.encoding)

        screening = Screening(self.encoding, self.scale, self.max_pixels, self.max_tokens)
        names = ["train"] * training + [n for n in can_layout.sets_in(root) if n != "train"]
        sets = {}
        for name in names:
            source, labels = can_layout.files_of(root, name)
            images = can_layout.read_images(source, self.encoding)
            required = vocabulary if name == "train" else None
            sets[name] = screening.join(images, source, labels, required)

        faults = sorted(screening.faults, key=lambda fault: (fault.file, fault.line))
        if empty := [name for name, formulas in sets.items() if not formulas]:
            refuse_faults(faults, f"No row of {empty[0]} is sound. Do its files belong together?")
        if not self.skip_invalid:
            refuse_faults(faults, "Correct these rows, or leave them out: data.skip_invalid=true.")
        for fault in faults:
            log.warning("Left out: %s", fault)
        self.skipped = len(faults)
        self.notes += screening.notes
        if faults:
            self.notes.append(f"Rows with a fault, left out: {len(faults)}.")
        return sets, vocabulary or Vocabulary.from_transcriptions(f.tokens for f in sets["train"])

    def _obtain(self, root: Path) -> None:
        archive = root / "data.zip"
        if not archive.exists():
            self._require_no_other_data(root)
            log.info(_CREDIT)
            download(self.url, archive, self.checksum, git_blob_sha1, root)
        log.info("Storing %s in CAN's layout.", archive)
        sets = read_archive(archive, self.max_archive_bytes, self.max_file_pixels)
        can_layout.write_layout(root, sets)

    def _require_no_other_data(self, root: Path) -> None:
        """A path that is slightly off must not lead to training on something else."""
        if self.root:
            raise InputError(
                f"data.root={root} has neither train_images.pkl and train_labels.txt nor data.zip. "
                "Name the folder that holds them."
            )
        if can_layout.sets_in(root.parent):
            raise InputError(
                f"{root.parent} holds the data itself, not a folder crohme/. Set "
                f"data.root={root.parent} in place of data_dir."
            )
