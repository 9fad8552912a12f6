// Whatever a person does becomes a step of the history, and `show` brings the page into line with
// that. A change to the picture drops the result and any request for it, and reads the new one.

import { byId } from "../web/dom.js";
import { UndoHistory } from "../web/history.js";
import * as api from "./api.js";
import { dropOldFiles, keepFile } from "./files.js";
import { letBoxesBeDrawn } from "./marks.js";
import { Pad } from "./pad.js";
import { pictureOf } from "./pictures.js";
import { readingOf } from "./reading.js";
import { clearResults, say, showClass, showCorrections, showFormulas } from "./results.js";
import { corrects, newId, stateAfter } from "./state.js";

const PAUSE_MS = 500; // after a stroke, in case another follows
const TYPING_MS = 1000; // after a longer pause, what is typed is a step of its own

const [sheet, photo, lines, pages, boxButton] = ["sheet", "photo", "lines", "page", "draw-box"].map(byId);
const server = await api.health(say);
const formulas = server.model === "formulas";
const limits = `${server.max_bytes / 1e6} MB and ${server.max_pixels / 1e6} million pixels`;
const history = new UndoHistory("sessionStorage", `hmer_pll ${server.model}`, show);
const pad = new Pad(byId("pad"), beginStroke, endStroke);
const pageCounts = new Map(); // by file

let state;
// One reading of the sheet: what it is `of`, its `picture` once that is there, and how far it is.
let view = { of: null, stop: new AbortController() };

function show(revisited) {
  const strokes = state?.drawing?.strokes.length ?? 0;
  state = stateAfter(history.steps);
  lines.checked = state.lines;
  byId("clear").disabled = !state.drawing && !state.file;
  byId("clear").textContent = state.file ? "Remove" : "Clear";
  const of = JSON.stringify([state.picture, state.drawing?.id, state.lines, state.boxes]);
  if (of !== view.of) read(of, !revisited && state.drawing?.strokes.length > strokes ? PAUSE_MS : 0);
  else if (view.finished) showCorrections(state.corrections);
}

function startOver(of) {
  view.stop.abort();
  view = { of, stop: new AbortController() };
  clearResults();
  return view.stop.signal;
}

/** A file that was refused gives way to the pad, unless a box is to be drawn on it. */
function showSheet() {
  const { picture, refused, boxing = false } = view;
  const covered = Boolean(state.file) && (!refused || boxing);
  const size = covered ? picture?.size : state.drawing?.size;
  // While a file's picture is on its way, the sheet keeps its shape.
  if (size || !covered) sheet.style.setProperty("--aspect", size ? size[0] / size[1] : "");
  byId("pad").toggleAttribute("hidden", covered);
  photo.hidden = !covered || !picture;
  if (!photo.hidden) photo.src = picture.image.src;
  byId("invitation").hidden = covered || Boolean(state.drawing);
  // On a photo, a mouse needs no button first. A finger there would rather scroll.
  byId("boxing").hidden = !formulas || (!boxing && photo.hidden);
  byId("boxing").classList.toggle("asked", boxing);
  boxButton.disabled = !picture;
  boxButton.ariaPressed = boxing;
}

function showPages() {
  // A later page that is refused after a reload must leave a way back.
  const count = state.file ? (pageCounts.get(state.file.id) ?? state.page) : 1;
  pages.hidden = count < 2;
  if (count !== pages.length) pages.replaceChildren(...Array.from({ length: count }, (_, at) => new Option(`Page ${at + 1} of ${count}`)));
  pages.selectedIndex = state.page - 1;
}

async function read(of, pause) {
  const signal = startOver(of);
  pad.show(state.drawing);
  showSheet();
  showPages();
  if (!state.drawing && !state.file) return;
  say("Reading…", false);
  try {
    await new Promise((resolve) => setTimeout(resolve, pause));
    const picture = await pictureOf(state, signal, say);
    signal.throwIfAborted();
    view.picture = picture;
    if (state.file) pageCounts.set(state.file.id, picture.pages);
    showPages();
    showSheet();
    const { predictions, problems } = await readingOf(picture, state, signal, say);
    signal.throwIfAborted();
    if (!predictions.length) throw new api.Refusal(problems.join(" "));
    say(problems.join(" "), problems.length > 0);
    if (formulas) showFormulas(predictions, server, picture, signal, correct);
    else showClass(predictions, server);
  } catch (error) {
    if (signal.aborted) return;
    say(error instanceof api.Refusal ? error.message : `It could not be read: ${error}`);
    view.refused = true;
    showSheet();
  }
  view.finished = true;
  showCorrections(state.corrections);
}

function beginStroke() {
  startOver(null);
  byId("invitation").hidden = true;
}

function endStroke(stroke) {
  if (stroke) history.add({ kind: "stroke", id: newId(), ...stroke });
  else show();
}

function correct(prediction, latex, typed) {
  const line = { box: prediction.box, latex: prediction.latex };
  const step = { kind: "correction", picture: state.picture, line, latex, typedAt: typed ? Date.now() : 0 };
  history.add(step, (last) => typed && step.typedAt - last.typedAt < TYPING_MS && corrects(last, line));
}

function take([file]) {
  if (!file) return false;
  const id = newId();
  if (file.size > server.max_bytes) say(`${file.name} is too large. The most is ${limits}.`);
  else keepFile(id, file).then(() => history.add({ kind: "file", file: { id, name: file.name } }));
  return true;
}

byId("clear").onclick = () => history.add(state.file ? { kind: "file", file: null } : { kind: "clear" });
for (const [button, input] of [["upload", "file"], ["camera", "shot"]].map((ids) => ids.map(byId))) {
  button.onclick = () => input.click();
  input.onchange = () => {
    take(input.files);
    input.value = ""; // or the same file could not be chosen twice
  };
}
lines.onchange = () => history.add({ kind: "lines", lines: lines.checked });
byId("by-line").onclick = () => lines.click();
pages.onchange = () => history.add({ kind: "page", page: pages.selectedIndex + 1 });
boxButton.onclick = () => {
  view.boxing = !view.boxing;
  showSheet();
};
letBoxesBeDrawn(byId("boxing"), (shares) => {
  const box = shares.map((share, at) => Math.round(share * view.picture.size[at % 2]));
  history.add({ kind: "box", picture: state.picture, box });
});

const inText = (event) => event.target instanceof HTMLTextAreaElement;
document.addEventListener("paste", (event) => {
  // Word copies text together with a picture of it.
  if (inText(event) && event.clipboardData.types.includes("text/plain")) return;
  if (take(event.clipboardData.files)) event.preventDefault();
});
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  if (take(event.dataTransfer.files) || !inText(event)) event.preventDefault();
});
document.addEventListener("keydown", (event) => history.takeKey(event));

document.body.dataset.model = server.model;
show();
dropOldFiles(history.steps.map(({ file }) => file?.id));
byId("limits").textContent = `A photo, a screenshot${formulas ? ", InkML" : ""} or a PDF, of up to ${limits}.`;
