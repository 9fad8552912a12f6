"""How release 0.1.0 read a label file, so that its checkpoints resume and score as they did.

It took a whole file either for tokens, which it left alone, or for typed LaTeX, of which it knew
fewer spellings.
"""

from collections import Counter
from collections.abc import Iterable

from hmer_pll.hmer.latex.captions import Transcribed, from_tokens
from hmer_pll.hmer.latex.normalising import LEXEME, LatexError, Lexer, Malformed, TokenLimits, parse
from hmer_pll.hmer.latex.written_sets import SET


class FirstRelease:
    """The reading of one file, whose rows have these `texts`."""

    def __init__(
        self, texts: Iterable[str], label_format: str, limits: TokenLimits, known: frozenset[str]
    ) -> None:
        self.limits, self.known, self.guessed = limits, known, label_format == "auto"
        self.typed = self._is_typed(texts) if self.guessed else label_format == "latex"

    def read(self, text: str) -> Transcribed:
        if self.typed:
            lexemes = Lexer(self.limits, respell=False).read(text)
            try:
                return Transcribed(parse(lexemes, self.limits), True)
            except Malformed as error:
                return Transcribed(self.limits.check(tuple(lexemes)), True, error)
        if self.guessed and self._look(text) == "typed":
            raise LatexError("is typed LaTeX among tokens, which this checkpoint's run left out")
        return Transcribed(from_tokens(text, self.limits, self.known), False)

    def _is_typed(self, texts: Iterable[str]) -> bool:
        looks = Counter(map(self._look, texts))
        if looks["typed"]:
            return looks["typed"] >= looks["tokens"] or looks["tokens"] < 0.5 * looks.total()
        return bool(looks["words"]) and not looks["tokens"]

    def _look(self, text: str) -> str:
        if any(found[1] is None for found in SET.finditer(text)):
            return "either"
        most = self.limits.max_tokens
        pieces = set(SET.sub("?", text).split(maxsplit=most)[:most])
        joined = [p for p in pieces - self.known if len(p) > 1 and not LEXEME.fullmatch(p)]
        if not all(piece.isalnum() for piece in joined):
            return "typed"
        if pieces & {"{", "}", "^", "_"}:
            return "tokens"
        return "words" if joined else "either"
