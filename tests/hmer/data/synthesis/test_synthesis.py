import json
import re
import shutil
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch

from hmer_pll.core.data.datamodule import Mode
from hmer_pll.core.errors import InputError
from hmer_pll.core.notices import NON_COMMERCIAL
from hmer_pll.hmer.data.synthesis import datamodule, symbols
from hmer_pll.hmer.data.synthesis.datamodule import Synthesis
from hmer_pll.hmer.data.synthesis.drafts import Drafter
from hmer_pll.hmer.data.synthesis.hands import Hand
from hmer_pll.hmer.data.synthesis.layout import Setter
from hmer_pll.hmer.data.synthesis.rendering.drawing import draw, places, prose_places
from hmer_pll.hmer.data.synthesis.shapes.expressions import read_expressions
from hmer_pll.hmer.data.synthesis.shapes.fonts import FAMILIES, families_in, printed
from hmer_pll.hmer.data.synthesis.shapes.glyphs import Glyphs, read_collection, skeletons
from hmer_pll.hmer.data.synthesis.shapes.inventions import inventions
from hmer_pll.hmer.data.synthesis.transcriptions.grammar import invent, rules
from hmer_pll.hmer.data.synthesis.transcriptions.papers import Papers
from hmer_pll.hmer.data.synthesis.transcriptions.recombining import Recombiner
from hmer_pll.hmer.data.synthesis.typesetting import Typesetter
from hmer_pll.hmer.latex.commands import argument_count
from hmer_pll.hmer.latex.looks import look
from hmer_pll.hmer.latex.normal_form.normalising import tokenise
from hmer_pll.hmer.latex.syntax import Syntax
from tests import strokes

SYNTAX = Syntax(symbols.TOKENS, {token: argument_count(token) for token in symbols.TOKENS})


@pytest.fixture(scope="module")
def glyphs():
    return Glyphs([(skeletons(), 1)])


@pytest.fixture(autouse=True)
def fewer(monkeypatch):
    monkeypatch.setattr(datamodule, "_INVENTED", 100)
    monkeypatch.setattr(datamodule, "_SYNTHETIC_VAL", 20)


def papers():
    return Papers(strokes.PAPERS.splitlines())


def test_the_rules_write_every_token_and_no_other():
    pieces = {piece for options, _ in rules().values() for option in options for piece in option}
    named = {piece[1:] for piece in pieces if piece[0] in "@$"}
    assert named | {"school", "university", "modern", "worded", "tag"} == rules().keys()
    assert {piece for piece in pieces if piece[0] not in "@$"} == set(symbols.TOKENS[2:])
    assert len(set(symbols.TOKENS)) == len(symbols.TOKENS) > 200


@pytest.mark.parametrize("rule", ["school", "university", "modern", "worded", "tag"])
def test_transcriptions_are_valid_and_in_normal_form(rule):
    random = Random(0)
    for _ in range(400):
        tokens = invent(rule, 60, random)
        assert list(look(tokens)) == tokens
        for scope, token in zip(SYNTAX.scopes(tokens), [*tokens, "eos"], strict=True):
            assert SYNTAX.allowed(scope)[symbols.TOKENS.index(token)], tokens


@pytest.mark.parametrize("prints", [False, True])
def test_each_part_stands_where_its_latex_says(glyphs, prints):
    tokens = tokenise(r"\frac12 x_3^4 \begin{matrix} 5 & 6 \\ 7 \end{matrix}")
    for seed in range(20):
        random = Random(seed)
        hand = Hand.printer(glyphs, random) if prints else Hand.writer(glyphs, random, False)
        marks = (Typesetter if prints else Setter)(tokens, hand).marks()
        x = {tokens[mark.index]: mark.x + mark.width / 2 for mark in marks}
        y = {tokens[mark.index]: mark.y + mark.height / 2 for mark in marks}
        assert y["1"] < y[r"\frac"] < y["2"] and y["4"] < y["x"] < y["3"] and y["5"] < y["7"]
        assert x[r"\frac"] < x["x"] < x["3"] < x["5"] < x["6"]


def test_every_symbol_has_a_place_and_there_is_ink_at_it(glyphs):
    drafter, random, near_ink = Drafter([], glyphs, glyphs, 16, papers=papers()), Random(0), []
    for draft in (drafter.draft(random) for _ in range(150)):
        pixels, found = draw(draft), places(draft)
        assert pixels.shape == draft.size and np.array_equal(pixels, draw(draft))
        if draft.marks:
            inked = [scope.last == n for n, scope in enumerate(SYNTAX.scopes(draft.tokens))]
            assert (~np.isnan(found[:, 0])).tolist() == inked[1:]
            for x, y in found[inked[1:]].round().astype(int) if not draft.photo else ():
                near_ink.append(pixels[max(y - 6, 0) : y + 7, max(x - 6, 0) : x + 7].any())
    assert len(near_ink) > 300 and np.mean(near_ink) > 0.98


def typeset(latex, glyphs, seed):
    tokens, hand = look(tokenise(latex)), Hand.printer(glyphs, Random(seed))
    return {tokens[mark.index]: mark for mark in Typesetter(tokens, hand).marks()}


def test_print_follows_tex(glyphs):
    found = [typeset(r"x = \sum_i ( \frac{1}{y} ) [ z ]", glyphs, seed) for seed in range(40)]

    def usual(measure):
        return np.median([measure(marks) for marks in found])

    assert usual(lambda m: m["("].height) > 3 and usual(lambda m: m["["].height) < 1.6
    assert usual(lambda m: m["i"].y - m[r"\sum"].y - m[r"\sum"].height) > 0
    assert usual(lambda m: m["1"].y + m["1"].height) == pytest.approx(-1, abs=0.05)
    assert usual(lambda m: m["="].x - m["x"].x - m["x"].width) > 0.4


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: Path(family[0][1]).stem)
def test_each_style_has_a_letter_of_its_own(family):
    styles = {"ITALIC", *symbols.STYLES.values()} - {"SANS-SERIF"}  # a typeface may be that
    assert len({printed("R", family, style).image.tobytes() for style in styles}) == len(styles)


def test_a_folder_of_fonts_adds_typefaces(tmp_path):
    shutil.copy(FAMILIES[-1][0][1], tmp_path / "own.ttf")
    (tmp_path / "OFL.txt").write_text("")
    (family,) = families_in(tmp_path)
    assert printed("5", family).image == printed("5", FAMILIES[-1]).image
    assert printed("A", family, "SCRIPT").image == printed("A", FAMILIES[2], "SCRIPT").image


def test_papers_get_the_spelling_of_their_look_and_the_unwritable_go():
    assert [" ".join(tokens) for tokens in papers().transcriptions] == [
        r"( \begin{matrix} \mathbf { a } & \\ \mathrm { T r } x & 1 \end{matrix} )",
        r"\mathcal { L } = \overline { \psi } \gamma ^ { \mu } \psi ^ { \dagger } .",
    ]


def test_the_tokens_write_97_percent_of_the_formulas_of_papers(real_data):
    rows = (real_data / "typeset" / "formulas.txt").read_text("utf-8").splitlines()[::20]
    assert Papers(rows).count >= 0.97 * len(rows)


def test_a_hand_writes_no_style_that_it_cannot_show_and_prose_has_its_letters(glyphs):
    drafter = Drafter([], glyphs, glyphs, 16, papers=papers())
    drafts = [drafter.draft(Random(seed)) for seed in range(400)]
    written = {token for draft in drafts if draft.mess for token in draft.tokens}
    assert written & symbols.STYLES.keys() == {r"\mathbb", r"\mathcal"}
    alone = [draft for draft in drafts if draft.tokens == [r"\text"]]
    assert {bool(draft.mess) for draft in alone} == {False, True}
    for draft in alone:
        letters = prose_places(draft)
        assert len(letters) > 3 and np.allclose(letters[0], places(draft)[0], atol=0.01)


def test_a_resumed_run_is_shown_only_the_tokens_that_it_began_with(tmp_path):
    data = Synthesis(data_dir=tmp_path, sources=["grammar"], train_tokens=20)
    older = [token for token in symbols.TOKENS if token not in (r"\text", r"\mathbf", r"\tag")]
    data.load({"vocabulary": older, "scale": 1.0, "ink": 1}, Mode.RESUME)
    shown = {token for seed in range(200) for token in data.drafter.draft(Random(seed)).tokens}
    assert len(shown) > 100 and shown <= {*older}


def test_crohmes_mathml_gives_each_token_its_strokes():
    Path("a.inkml").write_text(strokes.inkml())
    Path("damaged.inkml").write_text(strokes.inkml()[:400])
    (read,) = read_expressions(sorted(Path().glob("*.inkml")))
    assert " ".join(read.tokens) == strokes.TOKENS
    corners = {t: g.corner.tolist() for t, g in zip(read.tokens, read.glyphs, strict=True) if g}
    assert (corners[r"\frac"], corners["3"], corners[r"\cdot"]) == ([0, 55], [8, 66], [70, 92])


def test_a_collection_merges_synonyms_and_marks_strangers(tmp_path):
    path = strokes.write_strokes(tmp_path) / "symbols" / "detexify.jsonl"
    assert read_collection(path).keys() == {r"\bot", symbols.UNKNOWN}
    path.write_text(json.dumps({"token": "a", "strokes": [[1, 2, 3]]}))
    with pytest.raises(InputError, match="line 1, is not an object with a token and its strokes"):
        read_collection(path)


def test_invented_symbols_are_unknown_all_different_and_the_same_in_every_run(glyphs):
    def paths():
        ((token, invented),) = inventions(glyphs, 60).items()
        assert token == symbols.UNKNOWN
        return np.stack([glyph.path[0] for glyph in invented])

    first = paths()
    assert len(np.unique(first, axis=0)) == 60
    assert np.array_equal(first, paths())


def test_an_epoch_follows_from_the_seed_and_no_two_are_alike(data_dir):
    data = Synthesis(data_dir=strokes.write_strokes(data_dir), epoch_batches=3, scale=0.445)
    data.load()

    def images(seed, epoch):
        data.seed = seed
        batches = list(data.training_loader(epoch))
        assert len(batches) == 3
        return torch.cat([batch.images.flatten() for batch in batches])

    assert torch.equal(images(0, 1), images(0, 1))
    assert not torch.equal(images(0, 1), images(0, 2))
    assert not torch.equal(images(0, 1), images(1, 1))


def test_an_epoch_is_the_same_with_workers(data_dir):
    data = Synthesis(data_dir=strokes.write_strokes(data_dir), epoch_batches=3, batch_size=2)
    data.load()
    alone = list(data.training_loader(0))
    data.num_workers = 2
    assert all(planned.draft is None for batch in data.training_plan(0) for planned in batch)
    for first, second in zip(alone, data.training_loader(0), strict=True):
        assert first.labels == second.labels and torch.equal(first.images, second.images)


def test_crohme_alone_uses_no_other_ink_and_no_other_token(data_dir):
    strokes.write_strokes(data_dir)
    shutil.rmtree(data_dir / "symbols")
    data = Synthesis(data_dir=data_dir, sources=["crohme"], photos=False)
    data.load()
    assert data.notices == [NON_COMMERCIAL]
    assert set(data.spec["vocabulary"]) == {"eos", "sos", "_", *strokes.TOKENS.split()}
    real = [g.strokes[0] for each in data.drafter.expressions for g in each.glyphs if g]
    drafts = [data.drafter.draft(Random(seed)) for seed in range(200)]
    assert len({tuple(draft.tokens) for draft in drafts}) > 20
    for draft in drafts:
        assert set(draft.tokens) < set(data.spec["vocabulary"]) and not draft.photo
        for mark in draft.marks:
            assert any(np.shares_memory(mark.shape.strokes[0], stroke) for stroke in real)


def test_without_crohme_nothing_of_it_is_read_and_its_terms_do_not_apply(tmp_path):
    strokes.write_strokes(tmp_path)
    shutil.rmtree(tmp_path / "crohme-inkml")
    data = Synthesis(
        data_dir=tmp_path, sources=["unipen", "grammar"], url="file:///none", train_tokens=9
    )
    data.load()
    (notice,) = data.notices
    assert "UNIPEN" in notice and "Detexify" not in notice and "CROHME" not in notice
    assert data.sizes.keys() == {"train", "val"}
    assert max(len(data.drafter.draft(Random(seed)).tokens) for seed in range(50)) in (8, 9)
    assert "printed paper" not in data.drafter.kinds
    with pytest.raises(InputError, match="crohme or grammar"):
        Synthesis(sources=["unipen"])


def test_recombined_transcriptions_are_new_and_valid():
    random = Random(0)
    known = [tuple(invent("university", 30, random)) for _ in range(300)]
    known = [tokens for tokens in known if symbols.BEGIN not in tokens and r"\mathbb" not in tokens]
    recombiner = Recombiner(known)
    made = [recombiner.transcription(random) for _ in range(500)]
    assert np.mean([tuple(tokens) not in known for tokens in made]) > 0.7
    for tokens in made:
        for scope, token in zip(SYNTAX.scopes(tokens), [*tokens, "eos"], strict=True):
            assert SYNTAX.allowed(scope)[symbols.TOKENS.index(token)], tokens


def test_no_square_bracket_gets_into_a_roots_index():
    recombiner = Recombiner([tokenise(text) for text in (r"\sqrt[(n)]{x}", "[[a]]", "([b])")])
    made = {"".join(recombiner.transcription(Random(seed))) for seed in range(200)}
    roots = [text for text in made if r"\sqrt" in text]
    assert len(roots) > 1 and not any(re.search(r"sqrt\[[^]]*\[", text) for text in roots)
