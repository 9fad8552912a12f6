"""A pad to write on. Gradio's own gives pixels; this one gives the pen's strokes, as InkML."""

import gradio as gr

_HTML = '<svg viewBox="0 0 900 340" role="img" aria-label="Write a formula here"></svg>'
_CSS = """
svg { width: 100%; background: #fff; border: 1px solid #ccc; border-radius: 6px; cursor: crosshair;
      touch-action: none; user-select: none; fill: none; stroke: #1c2a6e; stroke-width: 4;
      stroke-linecap: round; stroke-linejoin: round; }
"""
_DRAW = """
const pad = element.querySelector("svg");
let stroke = null;
const extend = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY);
    const {x, y} = at.matrixTransform(pad.getScreenCTM().inverse());
    stroke?.points.appendItem(Object.assign(pad.createSVGPoint(), {x, y}));
};
pad.onpointerdown = (event) => {
    if (event.button) return;
    pad.setPointerCapture(event.pointerId);
    stroke = pad.appendChild(document.createElementNS(pad.namespaceURI, "polyline"));
    extend(event);
    extend(event);  // one point would not show as a dot
};
pad.onpointermove = extend;
pad.onpointerup = pad.onpointercancel = () => { stroke = null; };
"""

# For an event's `js`.
AS_INKML = """() => {
    const traces = [...document.querySelectorAll("#pad polyline")].map(
        (stroke) => `<trace>${[...stroke.points].map(({x, y}) => `${x} ${y}`)}</trace>`);
    return `<ink>${traces.join("")}</ink>`;
}"""
UNDO = '() => { document.querySelector("#pad polyline:last-child")?.remove(); }'
CLEAR = '() => { document.querySelectorAll("#pad polyline").forEach((line) => line.remove()); }'


def add_pad() -> None:
    gr.HTML(html_template=_HTML, css_template=_CSS, js_on_load=_DRAW, elem_id="pad")
