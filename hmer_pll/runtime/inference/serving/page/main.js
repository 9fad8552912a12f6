// What is on the sheet is one value: a drawing, and perhaps a file that covers it. Each change
// makes a new value, drops the result and any request for the old one, and reads the new one.

import * as api from "./api.js";
import { Pad, asFile } from "./pad.js";
import { classCard, copy, formulaCard, marksFor } from "./results.js";

const PAUSE_MS = 500; // after a stroke, in case another follows

const byId = (id) => document.getElementById(id);
const [sheet, photo, lines, maps] = ["sheet", "photo", "lines", "maps"].map(byId);

function say(text, problem = true) {
  byId("status").textContent = text;
  byId("status").classList.toggle("problem", problem);
}

const server = await api.health(say);
const formulas = server.model === "formulas";
const limits = `${server.max_bytes / 1e6} MB and ${server.max_pixels / 1e6} million pixels`;
const pad = new Pad(byId("pad"), beginStroke, endStroke);
const earlier = [];
let shown = { drawing: formulas ? JSON.parse(sessionStorage.getItem("drawing")) : null, file: null };
let reading = new AbortController();

function forget() {
  reading.abort();
  reading = new AbortController();
  for (const list of [byId("results"), byId("marks"), maps.lastElementChild]) list.replaceChildren();
  for (const part of [byId("several"), byId("all"), maps]) part.hidden = true;
  maps.open = false;
  say("", false);
}

function beginStroke() {
  forget();
  byId("invitation").hidden = true;
}

function endStroke(drawing) {
  if (drawing === shown.drawing) refresh();
  else change({ drawing }, PAUSE_MS);
}

function change(parts, pause) {
  earlier.push(shown);
  shown = { ...shown, ...parts };
  refresh(pause);
}

function undo() {
  if (!earlier.length) return;
  shown = earlier.pop();
  refresh();
}

function shapeSheet(size) {
  sheet.style.setProperty("--aspect", size ? size[0] / size[1] : "");
  return size;
}

async function refresh(pause = 0) {
  forget();
  const [{ drawing, file }, { signal }] = [shown, reading];
  pad.show(drawing);
  shapeSheet(file ? null : drawing?.size);
  byId("pad").toggleAttribute("hidden", Boolean(file));
  photo.hidden = true;
  byId("invitation").hidden = byId("limits").hidden = Boolean(drawing || file);
  byId("undo").disabled = !earlier.length;
  byId("clear").disabled = !drawing && !file;
  byId("clear").textContent = file ? "Remove" : "Clear";
  sessionStorage.setItem("drawing", JSON.stringify(drawing));
  if (!drawing && !file) return;

  say("Reading…", false);
  try {
    if (file?.size > server.max_bytes) throw new api.Refusal(`${file.name} is too large. The most is ${limits}.`);
    await new Promise((resolve) => setTimeout(resolve, pause));
    signal.throwIfAborted();
    const size = file ? await showPhoto(file, signal) : drawing.size;
    const sent = file ?? (await asFile(drawing));
    const { predictions } = await api.predict(sent, formulas && lines.checked, signal, say);
    signal.throwIfAborted();
    say("", false);
    if (formulas) showFormulas(predictions, size, sent, signal);
    else byId("results").append(classCard(predictions[0], server.calibrated));
  } catch (error) {
    if (!signal.aborted) say(error instanceof api.Refusal ? error.message : `It could not be read: ${error}`);
  }
}

/** Gives its size. The server draws what a browser cannot, such as a TIFF or InkML. */
async function showPhoto(file, signal) {
  async function decode(blob) {
    signal.throwIfAborted();
    URL.revokeObjectURL(photo.src);
    photo.src = URL.createObjectURL(blob);
    await photo.decode();
  }
  await decode(file).catch(async () => decode(await api.picture(file, "upright", signal, say)));
  signal.throwIfAborted();
  photo.hidden = false;
  return shapeSheet([photo.naturalWidth, photo.naturalHeight]);
}

function showFormulas(predictions, size, file, signal) {
  const several = predictions.length > 1;
  const cards = predictions.map((one, index) => formulaCard(one, server.calibrated, several && index + 1));
  byId("results").append(...cards);
  byId("marks").append(...marksFor(predictions, size, server.doubtful));
  byId("several").hidden = predictions[0].line_count === 1;
  byId("all").hidden = !several;
  byId("all").lastElementChild.textContent = "";
  maps.hidden = several;
  maps.ontoggle = () => maps.open && showMaps(file, signal);
}

async function showMaps(file, signal) {
  maps.ontoggle = null;
  for (const kind of ["attention", "counting"]) {
    // Not every model counts.
    const drawn = await api.picture(file, kind, signal, () => {}).catch(() => null);
    if (!drawn || signal.aborted) return;
    const image = Object.assign(new Image(), { src: URL.createObjectURL(drawn), alt: `The ${kind} maps` });
    image.onload = () => URL.revokeObjectURL(image.src);
    maps.lastElementChild.append(image);
  }
}

function take([file]) {
  if (file) change({ file });
  return Boolean(file);
}

byId("undo").onclick = undo;
byId("clear").onclick = () => change(shown.file ? { file: null } : { drawing: null });
for (const [button, input] of [["upload", "file"], ["camera", "shot"]].map((ids) => ids.map(byId))) {
  button.onclick = () => input.click();
  input.onchange = () => {
    take(input.files);
    input.value = ""; // or the same file could not be chosen twice
  };
}
lines.onchange = () => refresh();
byId("by-line").onclick = () => lines.click();
byId("all").firstElementChild.onclick = () => {
  const fields = [...byId("results").querySelectorAll("label textarea")];
  copy(fields.map((field) => field.value).join(" \\\\\n"), byId("all").lastElementChild);
};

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
document.addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key === "z" && !inText(event)) {
    event.preventDefault();
    undo();
  }
});

document.body.dataset.model = server.model;
byId("limits").textContent = `A photo, a scan or a screenshot${formulas ? ", or InkML," : ""} of up to ${limits}.`;
refresh();
