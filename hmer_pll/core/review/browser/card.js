// One suspect's card. It shows an entry: the `decision`, and the `draft` that is being typed.
// A decision is the right label, null where the old one stays, or undefined where there is none.

import { fromTemplate, make } from "../../web/dom.js";

export class Card {
  element = fromTemplate("card");
  entry = {};
  verdict = {}; // the language's, on the draft or the decision
  #opened = false; // whether its editor was asked for; a draft keeps it open too
  #shown = null;
  #language;
  #part = (selector) => this.element.querySelector(selector);
  field = this.#part("textarea");

  constructor(suspect, language) {
    const { name, label, suggestion, note, picture, mark } = (this.suspect = suspect);
    this.#language = language;
    this.element.dataset.name = this.#part(".about b").textContent = name;
    this.#part(".about small").textContent = note;
    this.#part("figure").hidden = !picture;
    Object.assign(this.#part("img"), picture);
    this.#part(".ring").hidden = !mark;
    if (mark) Object.assign(this.#part(".ring").style, { left: `${100 * mark[0]}%`, top: `${100 * mark[1]}%` });
    this.#part(".label").hidden = !label;
    // This is our own markup, in which Python has escaped the user's text.
    this.#part(".label div").innerHTML = label?.html ?? "";
    this.#part(".suggestion div").innerHTML = suggestion.html;
  }

  get editing() {
    return this.#opened || this.entry.draft !== undefined;
  }

  /** What the editor holds, on one line. */
  get text() {
    return this.field.value.replace(/\s+/g, " ").trim();
  }

  /** Opens or closes the editor, unless there is a draft. */
  set opened(opened) {
    this.#opened = opened;
    this.show(this.entry);
  }

  show(entry) {
    const key = JSON.stringify([entry, this.#opened]);
    if (key === this.#shown) return;
    [this.entry, this.#shown] = [entry, key];
    const { label, suggestion } = this.suspect;
    const text = entry.draft ?? entry.decision ?? (label ?? suggestion).text;
    if (this.field.value !== text) this.field.value = text; // or the caret would move
    const [choice, words] = this.#outcome();
    this.element.dataset.choice = choice;
    this.#part("output").value = words;
    this.#showEdit(this.editing || choice === "edit");
    this.#showButtons();
  }

  #outcome() {
    const { decision, draft } = this.entry;
    if (draft !== undefined) return ["", "Not confirmed yet."];
    if (decision === undefined) return ["", ""];
    if (decision === null) return ["label", this.suspect.label ? "Dismissed: the label stays." : "Dismissed: it gets no label."];
    return decision === this.suspect.suggestion.text ? ["suggestion", "Accepted."] : ["edit", "Edited."];
  }

  #showEdit(visible) {
    this.verdict = visible ? this.#language.judge(this.text) : {};
    this.#part(".edit").hidden = !visible;
    this.#part(".edit div").replaceChildren(this.verdict.shown ?? "", this.editing ? "" : make("code", {}, this.text));
    this.#part(".editor").hidden = !this.editing;
    this.#part(".fault").textContent = this.verdict.fault ?? "";
  }

  #showButtons() {
    const { editing, entry, verdict } = this;
    const offered = {
      accept: true,
      edit: !editing,
      dismiss: !editing,
      reset: !editing && entry.decision !== undefined,
      confirm: editing,
      cancel: editing,
      insist: editing && verdict.mayBeOwn,
    };
    for (const button of this.element.querySelectorAll(".actions button")) button.hidden = !offered[button.value];
    const choices = this.#language.choices(this.suspect, editing ? (entry.draft ?? "") : null);
    const buttons = choices.map(({ text, html }, at) => {
      const key = at < 9 && !editing ? make("kbd", { ariaHidden: true }, at + 1) : "";
      const shown = html ? make("span", { className: "scrolls", innerHTML: html }) : text;
      return make("button", { name: "choice", value: text, ariaPressed: text === entry.decision }, key, shown);
    });
    this.#part(".choices").replaceChildren(...buttons);
  }
}
