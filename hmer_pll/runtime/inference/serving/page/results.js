// The side of the page that holds what was read.

import { byId, make } from "../web/dom.js";
import * as api from "./api.js";
import { FormulaCard, classCard } from "./cards.js";
import { marksFor } from "./marks.js";
import { copy, tell } from "./notes.js";
import { corrects } from "./state.js";

const [output, results, maps, toResult] = ["output", "results", "maps", "to-result"].map(byId);
const [copyAll, allNote] = byId("all").children;
let cards = [];

// Where the result comes below the screen's edge, a button says that it is there.
const watcher = new IntersectionObserver(
  (entries) => {
    const { isIntersecting, boundingClientRect } = entries.at(-1);
    toResult.hidden = isIntersecting || boundingClientRect.top <= 0;
  },
  { rootMargin: "0px 0px -60px" },
);
toResult.onclick = () => output.scrollIntoView();

export function say(text, problem = true) {
  byId("status").textContent = text;
  byId("status").classList.toggle("warning", problem);
}

export function clearResults() {
  // A page that is scrolled keeps its length, or the pad would move under the finger.
  for (const part of [document.body, output]) part.style.minHeight = scrollY ? `${part.getBoundingClientRect().height}px` : "";
  cards = [];
  watcher.disconnect();
  for (const list of [results, byId("marks"), maps.lastElementChild]) list.replaceChildren();
  for (const part of [byId("several"), byId("all"), byId("earlier"), maps, toResult]) part.hidden = true;
  maps.open = false;
  say("", false);
}

export function showClass([prediction], { calibrated }) {
  results.append(classCard(prediction, calibrated));
  watcher.observe(results);
}

/** `corrected` gets a prediction, its new LaTeX, and whether that was typed. */
export function showFormulas(predictions, { calibrated, doubtful }, picture, signal, corrected) {
  const several = predictions.length > 1;
  cards = predictions.map((one, at) => new FormulaCard(one, calibrated, several && at + 1, corrected.bind(null, one)));
  results.append(...cards.map(({ element }) => element));
  watcher.observe(results);
  byId("marks").append(...marksFor(predictions, picture.size, doubtful));
  byId("several").hidden = predictions.every(({ line_count, drawn }) => line_count === 1 || drawn);
  byId("all").hidden = !several;
  maps.hidden = several || Boolean(predictions[0].drawn);
  maps.ontoggle = () => maps.open && showMaps(picture, signal);
}

/** Each goes to its line. One whose line is gone is listed, so that it is not lost from sight. */
export function showCorrections(corrections) {
  for (const card of cards) card.show((corrections.findLast((one) => corrects(one, card.prediction)) ?? card.prediction).latex);
  const left = corrections.filter((one) => !cards.some(({ prediction }) => corrects(one, prediction)));
  byId("earlier").lastElementChild.replaceChildren(...left.map(({ latex }) => make("li", {}, latex)));
  byId("earlier").hidden = !left.length;
  tell(allNote, "");
}

async function showMaps(picture, signal) {
  maps.ontoggle = null;
  for (const kind of ["attention", "counting"]) {
    // Not every model counts.
    const drawn = await api.picture(picture, kind, signal, () => {}).catch(() => null);
    if (!drawn || signal.aborted) return;
    const image = make("img", { src: URL.createObjectURL(drawn.png), alt: `The ${kind} maps` });
    image.onload = () => URL.revokeObjectURL(image.src);
    maps.lastElementChild.append(image);
  }
}

copyAll.onclick = async () => {
  const faulty = (await Promise.all(cards.map(({ checked }) => checked))).findIndex(({ fault }) => fault);
  // After a \\, LaTeX would take a [ or a * for an option of the break.
  const lines = cards.map(({ latex }) => latex.replace(/^\s*(?=[[*])/, "{}"));
  if (faulty < 0) copy(lines.join(" \\\\\n"), allNote);
  else tell(allNote, `Not copied. Line ${faulty + 1} has a fault.`, true);
};
