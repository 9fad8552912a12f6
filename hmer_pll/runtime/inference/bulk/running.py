"""The course of `predict`: find the inputs, share them out, and write each answer as it comes."""

import logging
import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Mapping
from contextlib import closing, nullcontext
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from hmer_pll.core.compute.cores import workers_for
from hmer_pll.core.errors import FileError, InputError, RunError, require
from hmer_pll.core.io.files import require_writable
from hmer_pll.core.io.images import ImageFile
from hmer_pll.runtime.inference.bulk.formats import FORMATS
from hmer_pll.runtime.inference.bulk.out_file import OutFile, writing_out
from hmer_pll.runtime.inference.bulk.records import Load, Record, Recorder, load_recorder
from hmer_pll.runtime.inference.bulk.workers import in_workers
from hmer_pll.runtime.inference.inputs import Input, find_inputs

log = logging.getLogger("hmer_pll")


def predict_all(load: Load, model: Path, options: Namespace) -> None:
    """Print or write all the answers. Raises at the end if any is missing."""
    # A step of the search is hundreds of small operations, at each of which threads would wait for
    # one another. Processes use the cores instead.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    _check_outputs(options)
    predictor = load()
    open_file = predictor.configured(max_file_pixels=options.max_file_pixels).open
    sources = find_inputs(options.inputs, open_file, filter(None, (options.crops, options.plots)))
    recorder = Recorder(predictor, options, names := list(sources), model)
    if predictor.threshold is not None and recorder.predictor.threshold is None:
        log.warning("The threshold holds for the default way of reading, so accept is left out.")
    if recorder.format.confidences and not predictor.calibrated:
        log.warning("This model's confidence is not calibrated. That of a best.ckpt is.")

    # Pictures share a batch by their place in the list alone, so that neither a resume nor the
    # number of workers changes a confidence's last digits.
    size = 1 if options.lines else recorder.predictor.batch_size
    parts = [names[start : start + size] for start in range(0, len(names), size)]
    on_gpu = options.device != "cpu"
    workers = min(options.workers or (1 if on_gpu else workers_for(len(parts))), len(parts))
    with writing_out(options.out, recorder.format) if options.out else nullcontext() as out:
        jobs = ([(n, sources[n], out.earlier(n) if out else None) for n in part] for part in parts)
        if workers == 1:
            return _write(map(recorder, jobs), sources, out)
        build = partial(load_recorder, load, options, names, model)
        with closing(in_workers(build, jobs, workers, spawn=on_gpu)) as done:
            _write(done, sources, out)


def _check_outputs(options: Namespace) -> None:
    if out := options.out:
        ending = out.suffix.lower()
        require(ending in FORMATS, "--out", str(out), f"a {' or '.join(FORMATS)} file")
        only_json = options.json or options.top or (options.expect and ending == ".tsv")
        if only_json and ending != ".jsonl":
            raise InputError(f"{out} has no room for what the flags ask. Name a .jsonl file.")
    for path in filter(None, (out, options.crops, options.plots)):
        require_writable(path)


def _write(done: Iterable[list[Record]], sources: Mapping[str, Input], out: OutFile | None) -> None:
    """Write each job's text and messages. On a terminal they go above a progress bar."""
    paged = {one.path for one in sources.values() if isinstance(one, ImageFile) and one.page}
    skipped = kept = 0
    if sys.stderr.isatty() and find_spec("tqdm"):  # an export does without it
        done = _with_progress(done, len(sources))
    for records in done:
        text = "".join(record.text for record in records)
        if out:
            out.add(text, records)
        else:
            print(text, end="", flush=True)
        for record in records:
            if error := record.error:
                page = f", on the page {record.name}," if error.file in paged else ""
                placed = FileError(f"{error.file}{page}", error.problem, error.line)
                log.error("Skipped: %s", placed)
            for hint in record.hints:
                log.warning("%s", hint)
            skipped, kept = skipped + bool(error), kept + record.kept
    if kept:
        log.info("%d of %d had been read before, and are unchanged.", kept, len(sources))
    if skipped:
        raise RunError(f"{skipped} of {len(sources)} could not be read.")


def _with_progress(done: Iterable[list[Record]], total: int) -> Iterable[list[Record]]:
    from tqdm import tqdm

    with tqdm(total=total, unit="picture", leave=False) as bar:
        for records in done:
            bar.update(len(records))
            with bar.external_write_mode():
                yield records
