// A card for each prediction, and the marks on the picture. Nothing here is parsed as HTML.

import { Refusal, typeset } from "./api.js";

const SURE = 0.8; // a reading of less confidence looks doubtful
const TYPING_MS = 150;

const percent = (share) => (share < 0.01 ? "<1%" : share > 0.99 ? ">99%" : `${Math.round(100 * share)}%`);
const asMath = (mathml) => new DOMParser().parseFromString(mathml, "application/xml").documentElement;

function make(name, properties, ...children) {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...children);
  return element;
}

function cardFrom(template, { confidence }, calibrated, prefix = "") {
  const card = document.getElementById(template).content.firstElementChild.cloneNode(true);
  const word = confidence < SURE ? "Doubtful, so check it" : "Probably right";
  const figure = `${percent(confidence)}${calibrated ? "" : " (not calibrated)"}`;
  card.classList.toggle("doubtful", confidence < SURE);
  card.querySelector(".verdict").textContent = `${prefix}${word}: ${figure}`;
  return card;
}

export function classCard(prediction, calibrated) {
  const card = cardFrom("classification", prediction, calibrated);
  card.querySelector("h2").textContent = prediction.label;
  for (const { label, confidence } of prediction.alternatives) {
    const row = card.querySelector("table").insertRow();
    for (const cell of [label, make("meter", { value: confidence }), percent(confidence)]) {
      row.insertCell().append(cell);
    }
  }
  return card;
}

/** `line` is its number, where there are several. */
export function formulaCard(prediction, calibrated, line) {
  const prefix = line ? `Line ${line}. ` : "";
  const card = cardFrom("formula", prediction, calibrated, prefix);
  const [verdict, shown, field, note, others] = [".verdict", ".typeset", "textarea", ".note", ".others"].map(
    (selector) => card.querySelector(selector),
  );
  const asRead = verdict.textContent;
  let mathml; // of what is in the field; null while that is not typeset
  let editing = new AbortController();

  function tell(text, problem = false) {
    note.textContent = text;
    note.classList.toggle("problem", problem);
  }

  function show(markup) {
    mathml = markup;
    shown.replaceChildren(...(markup ? [asMath(markup)] : []));
  }

  function changed() {
    editing.abort();
    editing = new AbortController();
    const corrected = field.value !== prediction.latex;
    card.classList.toggle("corrected", corrected);
    card.classList.toggle("doubtful", !corrected && prediction.confidence < SURE);
    verdict.textContent = corrected ? `${prefix}Corrected by you` : asRead;
    for (const button of choices) button.ariaPressed = button.value === field.value;
    tell("");
  }

  function choose(reading) {
    field.value = reading.latex;
    changed();
    show(reading.mathml);
  }

  field.oninput = async () => {
    changed();
    mathml = null;
    const { signal } = editing;
    await new Promise((resolve) => setTimeout(resolve, TYPING_MS));
    const failed = (why) => (show(null), tell(why, true));
    try {
      show((await typeset(field.value, signal, failed)).mathml);
      if (note.classList.contains("problem")) tell(""); // a copy made meanwhile keeps its note
    } catch (error) {
      if (error instanceof Refusal) failed(error.message);
      else if (!signal.aborted) throw error;
    }
  };

  const choices = prediction.alternatives.map((reading) => {
    const properties = { value: reading.latex, onclick: () => choose(reading) };
    return make("button", properties, asMath(reading.mathml), make("span", {}, percent(reading.confidence)));
  });
  others.lastElementChild.append(...choices);
  others.hidden = choices.length < 2;
  others.open = !line && prediction.confidence < SURE;
  card.querySelector(".copy-latex").onclick = () => copy(field.value, note);
  card.querySelector(".copy-mathml").onclick = () =>
    mathml ? copy(mathml, note) : tell("The formula is not typeset yet, so there is no MathML.", true);
  choose(prediction);
  return card;
}

/** `note` then says that it is copied, or how to copy it. */
export async function copy(text, note) {
  note.classList.remove("problem");
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Over plain HTTP from another machine there is no `navigator.clipboard`.
    const field = make("textarea", { value: text, readOnly: true, ariaLabel: "To copy" });
    note.replaceChildren("It is selected below. Press Ctrl+C, or hold it and choose Copy.", field);
    field.focus();
    field.select();
    if (!document.execCommand("copy")) return;
  }
  note.textContent = "Copied.";
}

/** For a picture of that size: a ring around each doubtful symbol, and a box around each line. */
export function marksFor(predictions, [width, height], doubtful) {
  function placed(className, label, x, y, size = {}) {
    const mark = make("div", { className }, make("span", {}, label));
    Object.assign(mark.style, { left: `${(100 * x) / width}%`, top: `${(100 * y) / height}%` }, size);
    return mark;
  }
  const boxes = predictions.map(({ box: [left, top, right, bottom] }, index) => {
    const size = { width: `${(100 * (right - left)) / width}%`, height: `${(100 * (bottom - top)) / height}%` };
    return placed("box", index + 1, left, top, size);
  });
  const rings = predictions
    .flatMap(({ symbols }) => symbols)
    .filter(({ at, confidence }) => at && confidence < doubtful)
    .map(({ token, at }) => placed("mark", `${token.replace(/^\\/, "")}?`, ...at));
  return [...(boxes.length > 1 ? boxes : []), ...rings];
}
