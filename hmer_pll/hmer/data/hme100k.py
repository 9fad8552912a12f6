"""HME100K, which its owners hand out on request only."""

from dataclasses import dataclass
from pathlib import Path

from hmer_pll.core.errors import InputError
from hmer_pll.hmer.data.files import FormulaBenchmark


@dataclass(kw_only=True, eq=False)
class Hme100k(FormulaBenchmark):
    def usual_root(self) -> Path:
        root = Path(self.data_dir, "hme100k")
        if not root.is_dir():
            raise InputError(
                f"HME100K is not in {root.absolute()}, and cannot be downloaded without an "
                "account. Get it from https://ai.100tal.com/dataset and put its train/ and test/ "
                "there, or name their folder with data.root=DIR."
            )
        return root
