// All that a person has done on a page, as a list of steps in plain JSON. A page keeps no other
// record of it: what it shows follows from the steps that are done, so undo, redo and a reload
// cannot disagree.

import { byId } from "./dom.js";
import { Stored } from "./stored.js";

export class UndoHistory {
  #stored;
  #changed;

  /** `changed` is called after each change, with the step if it was undone or redone. */
  constructor(area, key, changed) {
    this.#stored = new Stored(area, key, { done: [], undone: [] });
    this.#changed = changed;
    byId("undo").onclick = () => this.undo();
    byId("redo").onclick = () => this.redo();
    addEventListener("storage", (event) => event.key === key && this.#announce());
    this.#enableButtons();
  }

  get steps() {
    return this.#stored.value.done;
  }

  /** If it `continues` the last step, as a letter that is typed does, it takes that one's place. */
  add(step, continues = () => false) {
    const { done, undone } = this.#stored.value;
    const joins = done.length && !undone.length && continues(done.at(-1));
    this.#keep([...(joins ? done.slice(0, -1) : done), step], []);
  }

  undo() {
    const { done, undone } = this.#stored.value;
    if (done.length) this.#keep(done.slice(0, -1), [...undone, done.at(-1)], done.at(-1));
  }

  redo() {
    const { done, undone } = this.#stored.value;
    if (undone.length) this.#keep([...done, undone.at(-1)], undone.slice(0, -1), undone.at(-1));
  }

  /** Takes Ctrl+Z, Ctrl+Shift+Z and Ctrl+Y, also with a Mac's Command. */
  takeKey(event) {
    const key = event.key.toLowerCase();
    if (!(event.ctrlKey || event.metaKey) || event.altKey || !["z", "y"].includes(key)) return;
    event.preventDefault();
    if (key === "z" && !event.shiftKey) this.undo();
    else this.redo();
  }

  #keep(done, undone, revisited) {
    this.#stored.value = { done, undone };
    this.#announce(revisited);
  }

  #announce(revisited) {
    this.#enableButtons();
    this.#changed(revisited);
  }

  #enableButtons() {
    const { done, undone } = this.#stored.value;
    byId("undo").disabled = !done.length;
    byId("redo").disabled = !undone.length;
  }
}
