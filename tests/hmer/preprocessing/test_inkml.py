from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hmer_pll import train
from hmer_pll.core.errors import InputError
from hmer_pll.hmer.preprocessing.inkml import InkFile
from tests.helpers import TINY, results
from tests.layouts import load
from tests.mutations import mutations

CROHME = """<ink xmlns="http://www.w3.org/2003/InkML">
<traceGroup><annotation type="truth">Segmentation</annotation></traceGroup>
<annotation type="truth">$x &lt; 1^2$</annotation>
<trace id="0">0 0, 10 10, 20 5</trace><trace>25 0, 25 10,</trace><trace>30 10</trace>
</ink>"""
MATHWRITING = """<ink><annotation type="label">x\\lt1^2\\,</annotation>
<annotation type="normalizedLabel">x&lt;1^{2}</annotation>
<trace>100.0 50.0 0, 200 150 7, 300 100 9</trace><trace>350 50 11,350 150 12</trace>
<trace>400 150 13</trace></ink>"""


def write(text, name="a.inkml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return InkFile(name)


def test_both_dialects_and_any_units_give_one_sample():
    write(CROHME, "train/a.inkml")
    write("\ufeff" + MATHWRITING, "test/b.INKML")
    [first], [second] = (load(images=folder).sets["train"] for folder in ("train", "test"))
    assert first.tokens == second.tokens == ("x", "<", "1", "^", "{", "2", "}")
    assert np.array_equal(first.pixels, second.pixels)
    assert first.pixels.shape == (54, 110)
    assert first.pixels[41, 97] == 255  # the dot


POINTS = [[10, 0], [15, 2], [21, 4], [28, 1]]
EXPLICIT = "10 0, 15 2, 21 4, 28 1"
SWAPPED = "0 10, 2 15, 4 21, 1 28"


def channels(*names, key="f"):
    listed = "".join(f"<channel name={name}/>" for name in names)
    return f'<traceFormat xml:id="{key}">{listed}</traceFormat>'


def defined(content):
    return f'<definitions><context xml:id="c">{content}</context></definitions>'


Y_X = channels('"Y"', '"X"')
OFFICE = defined(
    "<inkSource>"
    + channels('"X" units="cm"', '"Y" units="cm"', '"F"')
    + '<channelProperties><channelProperty channel="X" name="resolution" value="500" units="1/cm"/>'
    '<channelProperty channel="Y" name="resolution" value="1000" units="1/cm"/>'
    "</channelProperties></inkSource>"
)
SPELLINGS = {
    "first differences": "<trace>10 0, '5 '2, 6 2, 7 -3</trace>",
    "second differences": """<trace>10 0, '5 '2, "1 "0, 1 -5</trace>""",
    "run together": """<trace>10 0,'5'2,"1"0,1-5</trace>""",
    "explicit again, repeated and in hex": "<trace>#A 0, '5'2, !21*, 28!1</trace>",
    "channels in another order": channels('"T"', '"Y"', '"X"')
    + "<trace>7 0 10, 8 2 15, 9 4 21, 10 1 28</trace>",
    "y upwards": channels('"X"', '"Y" orientation="-ve"') + "<trace>10 0,15-2,21-4,28-1</trace>",
    "buttons": "<trace>10 0 T, 15 2 F, 21 4 ?, 28 1</trace>",
    "a trace's context": defined(Y_X) + f'<trace contextRef="#c">{SWAPPED}</trace>',
    "a group's context": defined(Y_X)
    + f'<traceGroup contextRef="#c"><trace>{SWAPPED}</trace></traceGroup>',
    "a context that is not used": defined(Y_X) + f"<trace>{EXPLICIT}</trace>",
    "the current context": f'<definitions>{Y_X}</definitions><context traceFormatRef="#f"/>'
    f'<context brushRef="#b"/><trace>{SWAPPED}</trace>',
    "a transform": defined(
        '<canvasTransform><mapping type="affine"><affine>0 1 0, 1 0 0</affine></mapping>'
        "</canvasTransform>"
    )
    + f'<trace contextRef="#c">{SWAPPED}</trace>',
    "Office": OFFICE + '<traceGroup><annotationXML><m:context id="c"/></annotationXML>'
    """<trace contextRef="#c">10 0 90,'5'4'0,"1"0"0,1-10 3</trace></traceGroup>""",
    "the pen in the air": f'<trace type="penUp">0 0, 90 90</trace><trace>{EXPLICIT}</trace>',
    "a trace that goes on": """<trace xml:id="t" continuation="begin">10 0, '5 '2</trace>"""
    '<trace continuation="end" priorRef="#t">6 2, 7 -3</trace>',
    "a view": f'<definitions><trace xml:id="t">{EXPLICIT}</trace><trace>0 0, 9 9</trace>'
    '</definitions><traceView traceDataRef="#t"/>',
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_the_recommendation_gives_the_same_points(spelling):
    strokes = write(f"<ink>{SPELLINGS[spelling]}</ink>").parse().strokes
    assert [stroke.tolist() for stroke in strokes] == [POINTS]


@pytest.mark.parametrize("trace", ["5 5", "0 0, 900 0", "0 0, 900 1", "1 1, 1 1"])
def test_a_lone_dot_or_bar_has_a_sensible_size(trace):
    image = write(f"<ink><trace>{trace}</trace></ink>").read("L")
    assert image.getbbox()
    assert max(image.size) < 200


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<ink/>", "has no strokes"),
        ("<ink><trace>'1 '2</trace></ink>", "begins with a difference"),
        ('<ink><trace contextRef="#c">1 2</trace></ink>', "refers to c, which it lacks"),
        ('<ink><context xml:id="c" contextRef="#c"/></ink>', "refer to each other"),
        ('<ink><traceFormat><channel name="R"/></traceFormat></ink>', "no channel X or Y"),
        ("<ink>\n<trace>1 2, 3</trace></ink>", "line 2, has a trace whose points"),
        ("<ink><trace>1 2, nan 3</trace></ink>", "has a trace whose points"),
        ('<!DOCTYPE ink [<!ENTITY a "aa">]><ink>&a;</ink>', "entities are not expanded"),
        ('<!DOCTYPE ink [<!ENTITY a SYSTEM "a.txt">]><ink>&a;</ink>', "entities are not expanded"),
        ("<ink><trace>0 0, 0 1</trace><trace>1e9 1e9</trace></ink>", "data.max_file_pixels"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(InputError, match=cause):
        write(text).read("L")


def test_mutated_files_give_an_image_or_an_input_error():
    pieces = [bytes([byte]) for byte in b'<>/&,. -"\0\xff9']
    pieces += [b"e99", b"e-320", b"inf", b"<trace>", b'<?xml version="1.0" encoding="gbk"?>']
    drawn = 0
    for content in mutations([CROHME.encode(), MATHWRITING.encode()], pieces, 2000):
        with suppress(InputError):
            drawn += bool(InkFile(write(content).path, max_pixels=10**6).read("L").getbbox())
    assert drawn > 100


def test_crohme_2014_from_its_strokes_and_typed_latex(real_data):
    def test_set(**settings):
        data = load(**settings, images=real_data / "inkml/train", skip_invalid=True)
        return data.sets["test"]

    inked = test_set(test_images=real_data / "inkml/2014")
    standard = test_set(
        test_images=real_data / "crohme/14_test_images.pkl",
        test_labels=real_data / "crohme/14_test_labels.txt",
    )
    same, overlaps = 0, []
    for ours, theirs in zip(inked, standard, strict=True):
        same += ours.tokens == theirs.tokens
        size, ink = theirs.image.shape[::-1], theirs.pixels > 127
        drawn = np.asarray(Image.fromarray(ours.pixels).resize(size, Image.BILINEAR)) > 127
        overlaps.append((drawn & ink).sum() / (drawn | ink).sum())
    assert len(overlaps) == 986
    assert same >= 970
    assert np.median(overlaps) >= 0.8


def test_the_broken_files_are_named_and_can_be_skipped(run, real_data):
    settings = [*TINY, f"data.images={real_data / 'inkml/train'}", "trainer.max_epochs=1"]
    run(train, *settings).assert_refused("MfrDB3088.inkml, line 1", "MfrDB0104.inkml, line 15")
    outcome = run(train, *settings, "data.skip_invalid=true", "run_dir=r")
    assert outcome.status == 0, outcome.err
    assert results("r")["skipped_rows"] == 2
