"""Several readers as one. Each proposes readings, and the one that all find likeliest wins."""

from collections.abc import Iterator, Sequence

import numpy as np

from hmer_pll.core.io.images import Source
from hmer_pll.core.predictor import MAX_TOP
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.hmer.reading.prediction import FormulaPrediction


def read_together(
    predictors: Sequence[FormulaPredictor], images: Sequence[Source]
) -> Iterator[Sequence[str]]:
    """They may differ in design and vocabulary. An image that none can read gives no token."""
    if predictors[1:]:
        predictors = [one.configured(top=min(one.beam, MAX_TOP)) for one in predictors]
    for found in zip(*(predictor.each(images) for predictor in predictors), strict=True):
        pairs = zip(predictors, found, strict=True)
        answers = [(one, own) for one, own in pairs if isinstance(own, FormulaPrediction)]
        proposed = [tuple(own.tokens) for _, own in answers]
        proposed += [tuple(other.tokens) for _, own in answers for other in own.alternatives]
        if len(readings := list(dict.fromkeys(proposed))) < 2:
            yield readings[0] if readings else ()
            continue
        scores = np.zeros(len(readings))
        for predictor, prediction in answers:
            ids = list(map(Vocabulary(predictor.reader.vocabulary).as_written, readings))
            verdicts = predictor.reader.weigh(np.asarray(prediction.image), ids)
            scores += [sum(verdict.log_probabilities) for verdict in verdicts]
        yield readings[scores.argmax()]
