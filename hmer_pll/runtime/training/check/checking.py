"""Reading a training configuration's data as `train` would, but on past every fault."""

import json
import logging
from itertools import islice

from hmer_pll.core.data.audit import SKIP_REMEDY
from hmer_pll.core.data.datamodule import ExperimentData
from hmer_pll.core.errors import InputError
from hmer_pll.core.io.files import write_bytes, write_text
from hmer_pll.runtime.cli.config import Config
from hmer_pll.runtime.runs.claim import claim
from hmer_pll.runtime.training.assembly import Start, build_data, check_config, load_data
from hmer_pll.runtime.training.check.contact_sheet import SAMPLES, contact_sheet
from hmer_pll.runtime.training.check.findings import Findings, findings

log = logging.getLogger(__name__)

FORMAT_VERSION = 1


def check(config: Config) -> tuple[Findings, InputError | None]:
    """Write check.json. Returns its content, and any error with which `train` would refuse."""
    check_config(config)
    tried: list[ExperimentData] = []

    def build(config: Config) -> ExperimentData:
        tried.append(build_data(config))
        tried[-1].audit.checking = True
        return tried[-1]

    with claim(config["run_dir"], "check") as folder:
        report, sheet = folder.path / "check.json", folder.path / "contact_sheet.png"
        refusal = None
        try:
            load_data(config, Start(), build)
        except InputError as error:
            if not tried:
                raise
            refusal = error
        data = tried[-1]
        found = {"format_version": FORMAT_VERSION} | findings(list(data.records()))
        problems = [vars(fault) | {"file": str(fault.file)} for fault in data.audit.faults]
        if refusal:
            problems.append({"file": None, "line": None, "message": str(refusal)})
        found |= {"notes": data.audit.notes, "problems": problems}
        if found["samples"] or data.audit.faults:
            write_text(report, json.dumps(found, indent=2, ensure_ascii=False) + "\n")
        if not refusal and (previews := list(islice(data.previews(), SAMPLES))):
            write_bytes(sheet, contact_sheet(previews))
            log.info("Samples as the network gets them: %s", sheet)
    if data.audit.faults and not refusal and not config["data"].get("skip_invalid"):
        refusal = InputError(f"Rows with a fault: {len(data.audit.faults)}. {SKIP_REMEDY}")
    return found, refusal
