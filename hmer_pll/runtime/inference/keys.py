"""The file of `predict --expect`: for each name, the answers that are acceptable."""

import logging
import re
from argparse import Namespace
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hmer_pll.core.errors import InputError, refuse_faults
from hmer_pll.core.predictor import Predictor
from hmer_pll.hmer.data.formats.labels import match_labels
from hmer_pll.hmer.latex.oneof import Tokens
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.hmer.reading.matching import MOST_ANSWERS
from hmer_pll.hmer.reading.prediction import FormulaPrediction
from hmer_pll.runtime.inference.labelled import read_labels

log = logging.getLogger("hmer_pll")


class Key:
    """The acceptable answers for the inputs `names`. With `--lines`, a row is named as NAME/2."""

    def __init__(
        self, predictor: Predictor[Any, Any], names: Sequence[str], options: Namespace
    ) -> None:
        if not isinstance(predictor, FormulaPredictor):
            raise InputError("--expect is for formulas, and this model classifies. Leave it out.")
        labels, reader = read_labels(options.expect, predictor, options, repeats=True)
        self.predictor, self.answers = predictor, defaultdict[str, list[Tokens]](list)
        by_ending, first = defaultdict(list), "/1" if predictor.lines else ""
        for label in labels:
            line = re.search(r"/\d+$", label.name) if predictor.lines else None
            name, ending = (label.name[: line.start()], line[0]) if line else (label.name, first)
            by_ending[ending].append(replace(label, name=name))
        for ending, own in by_ending.items():
            for name, rows in match_labels(own, names, "input", reader)[0].items():
                self.answers[name + ending] += [row.tokens for row in rows]
                if rows[MOST_ANSWERS:]:
                    problem = f"{name} has more than {MOST_ANSWERS} answers"
                    reader.faults.append(rows[MOST_ANSWERS].fault(problem))
        refuse_faults(reader.faults, "Each row needs a name, and one acceptable answer.")
        if not self.answers:
            raise InputError(
                f"{options.expect} names none of the inputs: they begin with {labels[0].name} and "
                f"{names[0]}. Do they belong together?"
            )
        if not predictor.match_is_calibrated:
            log.warning(
                "This model's match is not calibrated. python -m hmer_pll.calibrate does it."
            )

    def applied(self, name: str, prediction: FormulaPrediction) -> FormulaPrediction:
        if name in self.answers:
            return self.predictor.expect(prediction, self.answers[name])
        return prediction
