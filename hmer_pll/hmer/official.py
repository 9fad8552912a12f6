"""Importing the weights of the official CAN (github.com/LBH1024/CAN)."""

import re
from collections.abc import Mapping
from pathlib import Path

from torch import Tensor

from hmer_pll.core.checkpoint import Checkpoint, load_tensors, load_weights
from hmer_pll.core.errors import InputError
from hmer_pll.core.method import Provenance
from hmer_pll.core.parts import describe
from hmer_pll.hmer.data.crohme import Crohme
from hmer_pll.hmer.data.formula import FormulaSpec
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.module import FormulaModule

# Applied in order, each to the result of the one before. Official numbers start at 1.
_RENAMES = {
    r"^module\.": "",  # left by DataParallel
    r"^encoder\.conv1": "encoder.stem",
    r"(dense\d\.\d+)\.(conv|bn)1": r"\1.squeeze.\2",
    r"(dense\d\.\d+)\.(conv|bn)2": r"\1.grow.\2",
    r"(trans\d)\.(conv|bn)1": r"\1.\2",
    r"\.bn\.": ".norm.",
    r"dense(\d)": r"blocks.#\1",
    r"trans(\d)": r"transitions.#\1",
    r"counting_decoder(\d)": r"counting.heads.#\1",
    r"trans_layer\.0": "conv",
    r"trans_layer\.1": "norm",
    r"channel_att\.fc\.0": "gate_in",
    r"channel_att\.fc\.2": "gate_out",
    r"pred_layer\.0": "classify",
    r"init_weight": "initial",
    r"word_input_gru\.(\w+)": r"gru.\1_l0",
    r"encoder_feature_conv": "keys",
    r"word_attention\.hidden_weight": "query",
    r"word_attention\.attention_conv": "attention.coverage_conv",
    r"word_attention\.attention_weight": "attention.coverage_linear",
    r"word_attention\.alpha_convert": "attention.energy",
    r"word_state_weight": "from_hidden",
    r"word_embedding_weight": "from_embedding",
    r"word_context_weight": "from_context",
    r"counting_context_weight": "from_counts",
    r"word_convert": "output",
}


def our_name(official: str) -> str:
    """An official parameter's name in `FormulaNetwork`."""
    name = official
    for pattern, replacement in _RENAMES.items():
        name = re.sub(pattern, replacement, name)
    return re.sub(r"#(\d)", lambda number: str(int(number[1]) - 1), name)


def import_weights(official: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Turn an official state dict into that of a `FormulaNetwork`."""
    weights = {our_name(name): tensor for name, tensor in official.items()}
    # Their 1×1 convolution is our linear map.
    return weights | {"decoder.keys.weight": weights["decoder.keys.weight"].flatten(1)}


def convert(official: Path, vocabulary_file: Path) -> Checkpoint:
    content = load_tensors(official)
    state = content.get("model", content) if isinstance(content, dict) else None
    needed = {"decoder.keys.weight", "decoder.embedding.weight"}
    if not isinstance(state, dict) or not needed <= {our_name(str(name)) for name in state}:
        raise InputError(
            f"{official} is not a checkpoint of the official CAN. Name a .pth file that its "
            "train.py wrote."
        )
    weights = import_weights(state)
    vocabulary = Vocabulary.from_file(vocabulary_file)
    if (size := len(weights["decoder.embedding.weight"])) != len(vocabulary):
        raise InputError(
            f"{official} was trained with {size} tokens, and {vocabulary_file} has "
            f"{len(vocabulary)}. Name the words_dict.txt that it was trained with."
        )
    # The official code feeds (255 − x) / 255.
    spec = FormulaSpec(vocabulary=vocabulary.tokens, scale=1.0, ink=0)
    module = FormulaModule(spec)
    load_weights(module, {f"network.{name}": value for name, value in weights.items()}, official)
    origin = {"model": "can", "converted_from": official.name}
    module.provenance = Provenance(origin, describe(Crohme))
    return module.checkpoint()
