from dataclasses import replace

import numpy as np
import torch

import hmer_pll
from hmer_pll.hmer.data.synthesis.symbols import TOKENS
from hmer_pll.hmer.data.vocabulary import SOS
from hmer_pll.hmer.pointer_module import PointerModule
from hmer_pll.hmer.reading.pointer.prose import runs_of_prose
from tests.helpers import EXAMPLE
from tests.strokes import tiny_pointer


def test_each_run_takes_its_own_letters_and_none_of_another_line():
    counting = np.zeros((14, 40), np.float32)
    counting[3, 2:15:2] = counting[3, 24:37:2] = counting[12, 5:39] = 0.6
    runs = runs_of_prose(counting, np.array([(2, 3), (24, 3)], np.float32))
    boxes = [[*run.min(axis=0), *run.max(axis=0)] for run in runs]
    assert np.allclose(boxes, [(0.8, 1.3, 15.2, 4.7), (22.8, 1.3, 37.2, 4.7)])


def test_a_prediction_has_a_box_around_each_run():
    predictor = hmer_pll.load()
    plain = predictor(EXAMPLE)
    first = plain.symbols[0]
    renamed = [r"\text" if token == first.token else token for token in predictor.reader.vocabulary]
    found = type(predictor)(replace(predictor.reader, vocabulary=renamed))(EXAMPLE)
    assert len(found.as_dict()["text_boxes"]) == plain.tokens.count(first.token)
    left, top, right, bottom = found.text_boxes[0]
    assert left < first.at[0] < right and top < first.at[1] < bottom
    assert "text_boxes" not in plain.as_dict()


def test_a_new_token_starts_behind_its_kin_or_as_the_unknown_symbol():
    module = PointerModule({"vocabulary": TOKENS, "scale": 1.0, "ink": 1}, tiny_pointer)
    module.initialise_new_symbols([r"\Sigma", r"\dagger"])
    head = module.network.symbols
    own, kin, other = map(TOKENS.index, (r"\Sigma", r"\sum", r"\dagger"))
    assert torch.equal(head.weight[own], head.weight[kin]) and head.bias[own] < head.bias[kin]
    assert torch.equal(head.weight[other], head.weight[SOS])
