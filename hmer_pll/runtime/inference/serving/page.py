"""The Gradio page: for formulas, or for a classifier."""

import copy
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr
from PIL import Image, ImageOps

from hmer_pll.core.errors import FileError
from hmer_pll.core.predictor import Predictor
from hmer_pll.hmer.reading.predictor import FormulaPredictor
from hmer_pll.runtime.inference.serving import pad
from hmer_pll.runtime.report.pictures import as_image

_CLASSES_SHOWN = 5
_MAPS = ("attention", "counting")


def build_page(predictor: Predictor[Any, Any]) -> gr.Blocks:
    with gr.Blocks(title="hmer_pll", analytics_enabled=False) as page:
        (_formulas if isinstance(predictor, FormulaPredictor) else _classes)(predictor)
    return page


def _formulas(predictor: Predictor[Any, Any]) -> None:
    gr.Markdown("# Handwriting to LaTeX\nOne formula at a time. It never leaves this server.")
    with gr.Row():
        with gr.Column(scale=3), gr.Tabs():
            with gr.Tab("Draw"):
                pad.add_pad()
                with gr.Row():
                    gr.Button("Undo").click(None, js=pad.UNDO)
                    gr.Button("Clear").click(None, js=pad.CLEAR)
                    button = gr.Button("Read", variant="primary", scale=2)
            with gr.Tab("Upload"):
                upload = gr.File(label="A photo, a scan, a screenshot or InkML", elem_id="upload")
        with gr.Column(scale=2):
            problem = gr.Textbox(label="Not read", visible=False, elem_id="problem")
            typeset = gr.Markdown(container=True, min_height=110, elem_id="typeset")
            latex = gr.Textbox(label="LaTeX", buttons=["copy"], interactive=False, elem_id="latex")
            confidence = gr.Textbox(label=_confidence_label(predictor), elem_id="confidence")
    maps = [_picture(name) for name in _MAPS]

    def show(found: Any) -> list[Any]:
        figures = {name: as_image(figure) for name, figure in predictor.figures(found).items()}
        pictures = [gr.update(value=figures.get(name), visible=name in figures) for name in _MAPS]
        # As text for KaTeX alone: Markdown would take < for HTML, and $ for the formula's end.
        formula = found.latex.replace("<", r"\lt ").replace(">", r"\gt ").replace("$", r"\char36 ")
        return [f"$$\\Large {formula}$$", found.latex, f"{found.confidence:.0%}", *pictures]

    nothing = ["", "", "", *(gr.update(visible=False) for _ in maps)]
    answer = _answering(predictor, show, nothing)

    def read_drawing(inkml: str) -> list[Any]:
        with TemporaryDirectory() as folder:
            (path := Path(folder, "drawing.inkml")).write_text(inkml, "utf-8")
            return answer(str(path), "The drawing")

    def read_file(path: str) -> list[Any]:
        return answer(path, Path(path).name)

    outputs = [problem, typeset, latex, confidence, *maps]
    strokes = gr.Textbox(visible=False)
    button.click(read_drawing, strokes, outputs, js=pad.AS_INKML, concurrency_id="model")
    upload.upload(read_file, upload, outputs, concurrency_id="model")


def _classes(predictor: Predictor[Any, Any]) -> None:
    gr.Markdown("# Classify an image\nIt never leaves this server.")
    with gr.Row():
        with gr.Column():
            upload = gr.File(label="An image", elem_id="upload")
            seen = gr.Image(label="As the network gets it", format="png", height=280, buttons=[])
        with gr.Column():
            problem = gr.Textbox(label="Not read", visible=False, elem_id="problem")
            label = _confidence_label(predictor)
            classes = gr.Label(label=label, num_top_classes=_CLASSES_SHOWN, elem_id="classes")

    def show(found: Any) -> list[Any]:
        enlarged = ImageOps.contain(found.image, (256, 256), Image.Resampling.NEAREST)
        return [found.probabilities, enlarged]

    answer = _answering(predictor, show, [None, None])

    def read_file(path: str) -> list[Any]:
        return answer(path, Path(path).name)

    upload.upload(read_file, upload, [problem, classes, seen])


def _answering(
    predictor: Predictor[Any, Any], show: Callable[[Any], list[Any]], nothing: list[Any]
) -> Callable[[str, str], list[Any]]:
    """A file and its name -> the problem, if any, and then the other outputs."""

    def answer(path: str, name: str) -> list[Any]:
        try:
            return [gr.update(visible=False), *show(predictor(path))]
        except FileError as error:
            problem = f"{name} {error.problem}."
            return [gr.update(value=problem, visible=True), *copy.deepcopy(nothing)]

    return answer


def _confidence_label(predictor: Predictor[Any, Any]) -> str:
    return "Confidence" if predictor.calibrated else "Confidence (not calibrated)"


def _picture(name: str) -> gr.Image:
    return gr.Image(
        format="png", show_label=False, buttons=["download"], visible=False, elem_id=name
    )
