// What lies over the picture: rings and boxes, and the box that is being drawn.

import { make } from "../web/dom.js";
import { coincide } from "./boxes.js";

const LEAST = 8; // in pixels of the screen: a box with a shorter side is a slip

/** A point or a box, as shares of the sheet's sides. */
function place(element, [left, top, right, bottom]) {
  Object.assign(element.style, { left: `${100 * left}%`, top: `${100 * top}%` });
  if (right !== undefined) Object.assign(element.style, { width: `${100 * (right - left)}%`, height: `${100 * (bottom - top)}%` });
  return element;
}

/** For a picture of that size: a ring around each doubtful symbol, and a box around each line and any unread ink. */
export function marksFor(predictions, size, doubtful) {
  const mark = (className, label, pixels) =>
    place(make("div", { className }, make("span", {}, label)), pixels.map((offset, at) => offset / size[at % 2]));
  const boxed = predictions.length > 1 || predictions.some(({ drawn }) => drawn);
  const boxes = boxed ? predictions.map(({ box }, index) => mark("box", index + 1, box)) : [];
  const unread = predictions
    .flatMap(({ unread = [] }) => unread)
    .filter((ink) => !predictions.some(({ box, drawn }) => drawn && coincide(box, ink)))
    .map((ink) => mark("box unread", "not read", ink));
  const rings = predictions
    .flatMap(({ symbols }) => symbols)
    .filter(({ at, confidence }) => at && confidence < doubtful)
    .map(({ token, at }) => mark("mark", `${token.replace(/^\\/, "")}?`, at));
  return [...boxes, ...unread, ...rings];
}

/** A drag over `layer` draws a box, which `drawn` gets as shares of the layer's sides. */
export function letBoxesBeDrawn(layer, drawn) {
  const outline = layer.firstElementChild;
  let start = null;

  function boxTo(event) {
    const { left, top, width, height } = layer.getBoundingClientRect();
    const within = (share) => Math.min(Math.max(share, 0), 1);
    const xs = [start, event].map(({ clientX }) => within((clientX - left) / width));
    const ys = [start, event].map(({ clientY }) => within((clientY - top) / height));
    return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
  }

  layer.onpointerdown = (event) => {
    if (event.button || start) return;
    start = event;
    layer.setPointerCapture(event.pointerId);
  };
  layer.onpointermove = (event) => {
    if (event.pointerId === start?.pointerId) place(outline, boxTo(event)).hidden = false;
  };
  layer.onpointerup = layer.onpointercancel = (event) => {
    if (event.pointerId !== start?.pointerId) return;
    const [box, meant] = [boxTo(event), Math.min(outline.offsetWidth, outline.offsetHeight) >= LEAST];
    start = null;
    outline.hidden = true;
    if (meant && event.type === "pointerup") drawn(box);
  };
}
