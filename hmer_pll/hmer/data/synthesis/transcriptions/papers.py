"""The formulas of papers, as transcriptions that synthesis can write."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from random import Random

from hmer_pll.core.errors import InputError
from hmer_pll.hmer.data.synthesis import symbols
from hmer_pll.hmer.data.synthesis.transcriptions.recombining import Recombiner
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.latex.commands import argument_count
from hmer_pll.hmer.latex.looks import look
from hmer_pll.hmer.latex.normal_form.normalising import tokenise
from hmer_pll.hmer.latex.syntax import Syntax

_VOCABULARY = Vocabulary(symbols.TOKENS)
_SYNTAX = Syntax(symbols.TOKENS, {token: argument_count(token) for token in symbols.TOKENS})


def is_writable(tokens: Sequence[str]) -> bool:
    """Whether a reading could be these tokens: all are known, and the search allows their order."""
    steps = zip(_SYNTAX.scopes(tokens), [*_VOCABULARY.as_written(tokens), 0], strict=True)
    return all(_SYNTAX.allowed(scope)[token] for scope, token in steps)


class Papers(Recombiner):
    """Those of the typed formulas that the tokens can write, each in the spelling of its look."""

    def __init__(self, typed: Iterable[str]) -> None:
        found = []
        for latex in typed:
            with suppress(InputError):
                found.append(look(tokenise(latex)))
        super().__init__(writable := list(filter(is_writable, found)))
        self.count = len(writable)

    def transcription(self, random: Random) -> list[str]:
        """A formula, mostly with parts of others in it, so that none is learnt by heart."""
        if random.random() < 0.7 and is_writable(tokens := super().transcription(random)):
            return tokens
        return list(random.choice(self.transcriptions))
