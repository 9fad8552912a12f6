// Which card the keys act on. It is always one that is in view, and it outlasts a reload.

import { Stored } from "../../web/stored.js";

const MARGIN = 12;

const viewTop = () => document.querySelector("header").getBoundingClientRect().bottom;

/** How much of a card shows, as a share of what could. */
function shareInView({ element }) {
  const { top, bottom, height } = element.getBoundingClientRect();
  return (Math.min(bottom, innerHeight) - Math.max(top, viewTop())) / Math.min(height, innerHeight - viewTop());
}

export class Place {
  #cards;
  #card;
  #name;

  constructor(cards, key) {
    [this.#cards, this.#name] = [cards, new Stored("localStorage", key, null)];
    window.history.scrollRestoration = "manual";
    const last = cards.find(({ suspect }) => suspect.name === this.#name.value);
    this.select(last ?? cards[0]);
    if (last && last !== cards[0]) this.#scroll(true);
    addEventListener("scroll", () => this.settle());
  }

  /** Moves on to a card that is in view, if need be. Gives it, or undefined if none is. */
  settle() {
    if (!this.#card || shareInView(this.#card) > 0.6) return this.#card;
    const seen = this.#cards.filter((card) => shareInView(card) > 0);
    this.select(seen.find((card) => shareInView(card) > 0.6) ?? seen.sort((a, b) => shareInView(b) - shareInView(a))[0]);
    return seen.length ? this.#card : undefined;
  }

  select(card) {
    if (!card || card === this.#card) return;
    this.#card?.element.removeAttribute("aria-current");
    this.#card = card;
    card.element.setAttribute("aria-current", "true");
    this.#name.value = card.suspect.name;
  }

  goTo(card) {
    if (!card) return;
    this.select(card);
    card.element.focus({ preventScroll: true });
    this.#scroll(false);
  }

  step(by) {
    this.goTo(this.#cards[this.#cards.indexOf(this.#card) + by] ?? this.#card);
  }

  /** Goes to the next card that passes a test, and round to the start. Gives whether there is one. */
  seek(test) {
    const at = this.#cards.indexOf(this.#card) + 1;
    const found = [...this.#cards.slice(at), ...this.#cards.slice(0, at)].find(test);
    this.goTo(found);
    return Boolean(found);
  }

  /** Unless it is wanted at the top, it moves as little as it can. */
  #scroll(toTop) {
    const { top, bottom } = this.#card.element.getBoundingClientRect();
    const most = top - viewTop() - MARGIN;
    scrollBy(0, toTop ? most : Math.min(most, Math.max(bottom + MARGIN - innerHeight, 0)));
  }
}
