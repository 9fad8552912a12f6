"""A tiny `data_dir` for synthesis, and a tiny pointer network."""

import json
from functools import partial

from hmer_pll.core.io.files import write_text
from hmer_pll.hmer.models.pointer.decoder import PointerDecoder
from hmer_pll.hmer.models.pointer.encoder import ContextEncoder
from hmer_pll.hmer.models.pointer.network import PointerNetwork

tiny_pointer = partial(
    PointerNetwork,
    encoder=partial(ContextEncoder, stem=4, channels=8, context=8, depth=1),
    decoder=partial(PointerDecoder, width=8, heads=2, layers=2),
)
TINY_READER = [
    *("experiment=reader", "logger=none", "trainer=cpu", "trainer.max_epochs=2"),
    *("data.batch_size=4", "data.epoch_batches=2", "data.url=file:///no-such-file.zip"),
    *("network.encoder.stem=4", "network.encoder.channels=8", "network.encoder.context=8"),
    *("network.encoder.depth=1", "network.decoder.width=8", "network.decoder.heads=2"),
    *("network.decoder.layers=2", "model.max_tokens=4", "trainer.limit_val_batches=1"),
]

# As CROHME writes \frac{x^2}{\sqrt[3]{1 \cdot 1}}. Its strokes' labels call the \cdot a full stop.
TOKENS = r"\frac { x ^ { 2 } } { \sqrt [ 3 ] { 1 \cdot 1 } }"
_MATHML = """<mfrac xml:id="bar"><msup><mi xml:id="x"/><mn xml:id="two"/></msup>
<mroot xml:id="root"><mrow><mn xml:id="a"/><mo xml:id="dot"/><mn xml:id="b"/></mrow>
<mn xml:id="three"/></mroot></mfrac>"""
_SYMBOLS = {
    "x": ("x", ["40 20, 60 45", "60 20, 40 45"]),
    "two": ("2", ["66 4, 76 2, 66 20, 78 20"]),
    "bar": ("-", ["0 55, 120 56"]),
    "root": (r"\sqrt", ["8 95, 20 115, 30 65, 115 65"]),
    "three": ("3", ["8 66, 18 70, 10 75, 18 80, 8 85"]),
    "a": ("1", ["50 75 0, 50 110 1"]),
    "dot": (".", ["70 92"]),
    "b": ("1", ["90 75, 90 110"]),
}
PAPERS = r"""{ \cal L } = \bar { \psi } \gamma ^ { \mu } \psi ^ { \dag } \, .
\left( \begin{array} { c c } { \bf a } & { } \\ { \mathrm { T r } x } & { 1 } \\ \end{array} \right)
\unitlength = 1 m m
"""


def inkml():
    traces = groups = ""
    for name, (label, strokes) in _SYMBOLS.items():
        traces += "".join(f'<trace id="{name}{n}">{s}</trace>' for n, s in enumerate(strokes))
        views = "".join(f'<traceView traceDataRef="{name}{n}"/>' for n in range(len(strokes)))
        groups += f"<traceGroup><annotation>{label}</annotation>{views}"
        groups += f'<annotationXML href="{name}"/></traceGroup>'
    truth = r'<annotation type="truth">$\frac{x^2}{\sqrt[3]{1\cdot1}}$</annotation>'
    return (
        f'<ink xmlns="http://www.w3.org/2003/InkML">{truth}<annotationXML><math>{_MATHML}</math>'
        f"</annotationXML>{traces}<traceGroup>{groups}</traceGroup></ink>"
    )


def write_strokes(data_dir):
    for name in ("train/a", "train/b", "2013/c", "2013/d"):
        write_text(data_dir / "crohme-inkml" / f"{name}.inkml", inkml())
    hook = [[[0, 0], [0, 127], [60, 100]]]
    for name, tokens in {"unipen": ["L"], "detexify": [r"\perp", r"\amalg", r"\wr"]}.items():
        rows = [json.dumps({"token": token, "strokes": hook}) for token in tokens]
        write_text(data_dir / "symbols" / f"{name}.jsonl", "\n".join(rows))
    write_text(data_dir / "typeset" / "formulas.txt", PAPERS)
    (data_dir / "fonts").mkdir(exist_ok=True)
    return data_dir
