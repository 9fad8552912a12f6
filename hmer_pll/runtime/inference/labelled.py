"""Users' images with their labels, for the commands that compare the two with a model."""

import logging
from argparse import Namespace
from pathlib import Path

from hmer_pll.core.errors import InputError, refuse_faults
from hmer_pll.core.io.images import Source
from hmer_pll.hmer.data.formats.labels import Label, LabelReader, match_images
from hmer_pll.hmer.data.formats.sources import SourceFinder, as_labels_name_them
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor

log = logging.getLogger("hmer_pll")


def read_labels(
    path: Path, predictor: FormulaPredictor, options: Namespace, repeats: bool = False
) -> tuple[list[Label], LabelReader]:
    """A file's labels, and their reader, whose faults the caller refuses after adding its own.

    With `repeats` the file is a key: a name may have several rows, and each must be sound LaTeX.
    """
    known = frozenset(predictor.reader.vocabulary)
    reader = LabelReader([], options.encoding, options.label_format, known=known).by_flags()
    reader.repeats = reader.may_be_numbers = repeats
    labels = reader.read_transcribed(path, scored=not repeats)
    for note in reader.notes:
        log.info(note)
    return labels, reader


def labelled_formulas(
    predictor: FormulaPredictor, options: Namespace
) -> list[tuple[Label, Source]]:
    """The formulas of `--images` and `--labels`, in the order of the labels."""
    if options.labels is None:
        raise InputError("A formula reader needs the images' transcriptions. Add --labels FILE.")
    labels, reader = read_labels(options.labels, predictor, options)
    found = SourceFinder(options.encoding).find(options.images)
    sources = as_labels_name_them(found, [label.name for label in labels])
    matched = match_images(labels, sources, options.images, reader)
    refuse_faults(reader.faults, "Each row needs the name of an image, and its transcription.")
    return [(rows[0], sources[name]) for name, rows in matched.items()]
