"""CROHME, read from CAN's layout and downloaded where it is not in place."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from hmer_pll.core.errors import InputError, refuse_faults
from hmer_pll.core.io.download import download, git_blob_sha1
from hmer_pll.hmer.data.files import FormulaBenchmark
from hmer_pll.hmer.data.formats.layouts import ARCHIVE, can, find_sets, unpacked_sets
from hmer_pll.hmer.data.formula import Formula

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


def _without_limits(formula: Formula) -> Formula:
    r"""The formula without `\limits`, which leaves no ink and is not in CAN's dictionary."""
    return replace(formula, tokens=tuple(token for token in formula.tokens if token != r"\limits"))


@dataclass(kw_only=True, eq=False)
class Crohme(FormulaBenchmark):
    """The CROHME dataset. Its settings are described in conf/data/crohme.yaml."""

    url: str = URL
    checksum: str = CHECKSUM

    def usual_root(self) -> Path:
        root = Path(self.data_dir, "crohme")
        archive = root / ARCHIVE
        # The dictionary is stored last, so without it the storing was interrupted.
        interrupted = archive.exists() and can.sets(root) and not (root / can.DICTIONARY).exists()
        if unpacked_sets(root) and not interrupted:
            return root
        if not archive.exists():
            if can.sets(root.parent):  # must not lead to training on something else
                raise InputError(
                    f"{root.parent} holds the data itself, not a folder crohme/. Set "
                    f"data.root={root.parent} in place of data_dir."
                )
            log.info(_CREDIT)
            download(self.url, archive, self.checksum, git_blob_sha1, root)
        self._store(archive, root)
        return root

    def _store(self, archive: Path, root: Path) -> None:
        log.info("Storing %s in CAN's layout.", archive)
        screening = self.screening()
        screening.reader.repeats = False  # what is stored must not depend on data.duplicates
        places = find_sets(archive, self.max_archive_bytes)
        if "train" not in places:
            raise InputError(f"{archive} is not CoMER's archive. Delete it.")
        sets = {name: screening.join(name, place) for name, place in places.items()}
        remedy = "Delete the archive, or name it with data.root to use it as it is."
        refuse_faults(self.audit.faults, remedy)
        sets = {name: list(map(_without_limits, formulas)) for name, formulas in sets.items()}
        with TemporaryDirectory(prefix=".", dir=root) as whole:
            can.write_layout(Path(whole), sets)
            for file in sorted(Path(whole).iterdir()):
                if not (root / file.name).exists():
                    file.replace(root / file.name)
