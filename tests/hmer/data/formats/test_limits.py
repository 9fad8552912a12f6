from pathlib import Path

import pytest

from benchmarks.oversized import LIMITS, max_nesting
from hmer_pll.core.errors import InputError
from hmer_pll.hmer.latex.normal_form.normalising import tokenise
from hmer_pll.hmer.latex.tree import TokenLimits
from tests.layouts import load


@pytest.mark.parametrize("limit", LIMITS)
def test_input_past_a_limit_is_refused_by_the_settings_name(limit):
    with pytest.raises(InputError, match=f"data.{limit.__name__}=") as refusal:
        load(**limit())
    assert len(str(refusal.value)) < 400


@pytest.mark.parametrize("label_format", ["tokens", "latex"])
def test_input_at_a_limit_is_taken(label_format):
    settings = max_nesting() | {"label_format": label_format}
    for limit, size, text in (
        ("max_nesting", 100, "x ^ { " * 100 + "} " * 100),
        ("max_tokens", 1000, "x " * 1000),
    ):
        Path("labels.txt").write_text(f"a\t{text}")
        assert load(**settings).sets["train"][0].tokens == tuple(text.split())
        with pytest.raises(InputError, match=f"data.{limit}={size - 1}"):
            load(**settings, **{limit: size - 1})


@pytest.mark.parametrize("opening", [r"\sqrt", r"\mathrm", r"\sqrt[", r"a\over "])
def test_nesting_without_braces_counts_too(opening):
    with pytest.raises(InputError, match="max_nesting=100"):
        tokenise(opening * 2000 + " x")
    with pytest.raises(InputError, match="too deeply"):
        tokenise(opening * 2000 + " x", TokenLimits(10**6, 10**6))
