// A card for each prediction. Nothing here is parsed as HTML.

import { asMath, fromTemplate, make } from "../web/dom.js";
import { Refusal, typeset } from "./api.js";
import { copy, tell } from "./notes.js";

const SURE = 80; // per cent: a reading of less confidence looks doubtful
const TYPING_MS = 150;

const points = (share) => Math.round(100 * share);
const percent = (share) => (share < 0.01 ? "<1%" : share > 0.99 ? ">99%" : `${points(share)}%`);
const isDoubtful = ({ confidence }) => points(confidence) < SURE;

function verdictOn(prediction, calibrated) {
  if (prediction.kind === "text") return "This looks like words, which are not read";
  const words = isDoubtful(prediction) ? "Doubtful, so check it" : "Probably right";
  return `${words}: ${percent(prediction.confidence)}${calibrated ? "" : " (not calibrated)"}`;
}

export function classCard(prediction, calibrated) {
  const card = fromTemplate("classification");
  card.classList.toggle("doubtful", isDoubtful(prediction));
  card.querySelector(".verdict").textContent = verdictOn(prediction, calibrated);
  card.querySelector("h2").textContent = prediction.label;
  for (const { label, confidence } of prediction.alternatives) {
    const row = card.querySelector("table").insertRow();
    for (const cell of [label, make("meter", { value: confidence }), percent(confidence)]) {
      row.insertCell().append(cell);
    }
  }
  return card;
}

/** It shows the LaTeX that it is given, and tells `corrected` what was typed or picked. */
export class FormulaCard {
  element = fromTemplate("formula");
  latex = null;
  checked; // a promise of the `mathml` of that LaTeX, or of its `fault`; with no connection, of neither
  #asRead;
  #prefix;
  #choices;
  #editing = new AbortController();
  #part = (selector) => this.element.querySelector(selector);
  #note = this.#part(".note");

  /** `number` is its line's, where there are several. */
  constructor(prediction, calibrated, number, corrected) {
    this.prediction = prediction;
    this.#prefix = number ? `Line ${number}. ` : "";
    this.#asRead = verdictOn(prediction, calibrated);
    this.#choices = prediction.alternatives.map(({ latex, mathml, confidence }) => {
      const parts = [make("span", { className: "scrolls" }, asMath(mathml)), percent(confidence)];
      return make("button", { value: latex, onclick: () => latex === this.latex || corrected(latex, false) }, ...parts);
    });
    const others = this.#part(".others");
    others.lastElementChild.append(...this.#choices);
    others.hidden = this.#choices.length < 2;
    others.open = !number && isDoubtful(prediction);
    this.#part("textarea").oninput = ({ target }) => corrected(target.value, true);
    this.#part(".copy-latex").onclick = () => this.#copy(() => this.latex);
    this.#part(".copy-mathml").onclick = () => this.#copy((mathml) => mathml);
  }

  show(latex) {
    if (latex === this.latex) return;
    this.latex = latex;
    const [field, corrected] = [this.#part("textarea"), latex !== this.prediction.latex];
    if (field.value !== latex) field.value = latex; // or the caret would move
    this.element.classList.toggle("corrected", corrected);
    this.element.classList.toggle("doubtful", !corrected && isDoubtful(this.prediction));
    this.#part(".verdict").textContent = this.#prefix + (corrected ? "Corrected by you" : this.#asRead);
    for (const button of this.#choices) button.ariaPressed = button.value === latex;
    tell(this.#note, "");
    this.#editing.abort();
    this.#editing = new AbortController();
    this.checked = new Promise((settle) => this.#typeset(latex, this.#editing.signal, settle));
  }

  async #typeset(latex, signal, settle) {
    const present = (outcome, problem) => {
      if (signal.aborted) return;
      this.#part(".typeset").replaceChildren(...(outcome.mathml ? [asMath(outcome.mathml)] : []));
      if (problem || this.#note.classList.contains("problem")) tell(this.#note, problem ?? "", Boolean(problem));
      settle((this.checked = Promise.resolve(outcome)));
    };
    const read = [this.prediction, ...this.prediction.alternatives].find((one) => one.latex === latex);
    if (read) return present(read);
    await new Promise((resolve) => setTimeout(resolve, TYPING_MS));
    try {
      present(await typeset(latex, signal, (why) => present({}, why)));
    } catch (error) {
      if (error instanceof Refusal) present({ fault: error.message }, error.message);
      else if (!signal.aborted) throw error;
    }
  }

  async #copy(textOf) {
    const { mathml, fault } = await this.checked;
    if (fault) tell(this.#note, `Not copied. ${fault}`, true);
    else if (textOf(mathml) === undefined) tell(this.#note, "The formula is not typeset yet, so there is no MathML.", true);
    else copy(textOf(mathml), this.#note);
  }
}
