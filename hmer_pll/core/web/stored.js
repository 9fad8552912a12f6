// A value that outlasts a reload. Where the browser keeps nothing, the page says so and goes on.

import { byId } from "./dom.js";

export function warnOfLoss() {
  byId("unkept").hidden = false;
  window.onbeforeunload = (event) => event.preventDefault();
}

export class Stored {
  #area;
  #key;
  #value;
  #kept = true;

  /** `area` is "localStorage" or "sessionStorage": by name, since even to get one may throw. */
  constructor(area, key, initial) {
    [this.#area, this.#key, this.#value] = [area, key, initial];
  }

  /** It is read each time, since another tab may have changed it. */
  get value() {
    this.#attempt((area) => (this.#value = JSON.parse(area.getItem(this.#key)) ?? this.#value));
    return this.#value;
  }

  set value(value) {
    this.#value = value;
    this.#attempt((area) => area.setItem(this.#key, JSON.stringify(value)));
  }

  #attempt(work) {
    try {
      if (this.#kept) work(window[this.#area]);
    } catch {
      this.#kept = false;
      warnOfLoss();
    }
  }
}
