// Each step of the history is a card's new entry, under the card's name. The last one counts.

import { byId, make } from "../../web/dom.js";
import { UndoHistory } from "../../web/history.js";
import { Card } from "./card.js";
import { classLanguage } from "./classes.js";
import { formulaLanguage } from "./formulas.js";
import { Place } from "./place.js";
import { saveFile } from "./saving/file.js";

const { sections, file, digest, classes, latex } = JSON.parse(byId("data").textContent);
const language = classes ? classLanguage(classes) : formulaLanguage(latex);
const history = new UndoHistory("localStorage", `hmer_pll steps ${digest}`, show);
const cards = sections.flatMap(({ title, explanation, suspects }) => {
  const own = suspects.map((suspect) => new Card(suspect, language));
  const head = [make("h2", {}, title), make("p", {}, own.length ? explanation : "There are none.")];
  document.querySelector("main").append(make("section", {}, ...head, make("ol", {}, ...own.map(({ element }) => element))));
  return own;
});

const entries = () => new Map(history.steps.map(({ name, ...entry }) => [name, entry]));
const isUndecided = ({ entry }) => entry.decision === undefined || entry.draft !== undefined;

function say(text, problem = false) {
  byId("status").textContent = text;
  byId("status").classList.toggle("warning", problem);
}

function show(revisited) {
  const now = entries();
  for (const card of cards) card.show(now.get(card.suspect.name) ?? {});
  byId("progress").value = `${cards.length - cards.filter(isUndecided).length} of ${cards.length} decided`;
  say("");
  if (!revisited) return;
  const card = cards.find(({ suspect }) => suspect.name === revisited.name);
  if (!card) return say(`That was about ${revisited.name}, which was on an earlier page.`);
  card.opened = false;
  place.goTo(card);
}

/** With `typed`, it is one step with what was typed just before it. */
function enter(card, entry, typed = false) {
  const { name } = card.suspect;
  if (JSON.stringify(entry) === JSON.stringify(card.entry)) return;
  history.add({ name, ...entry }, (last) => typed && last.name === name && last.draft !== undefined);
}

/** Gives true, as each action does that makes a decision. */
function decide(card, text, typed) {
  enter(card, { decision: text === card.suspect.label?.text ? null : text }, typed);
  card.opened = false;
  return true;
}

const ACTIONS = {
  accept: (card) => (card.entry.draft === undefined ? decide(card, card.suspect.suggestion.text) : ACTIONS.confirm(card)),
  dismiss: (card) => (card.entry.draft === undefined ? decide(card, null) : ACTIONS.edit(card)),
  confirm: (card) => (card.verdict.fault ? ACTIONS.edit(card) : ACTIONS.insist(card)),
  insist: (card) => decide(card, card.text, true),
  reset: (card) => enter(card, {}),
  edit(card) {
    card.opened = true;
    place.goTo(card);
    card.field.focus({ preventScroll: true });
  },
  cancel(card) {
    enter(card, { decision: card.entry.decision });
    card.opened = false;
    place.goTo(card);
  },
};

function next() {
  if (!place.seek(isUndecided)) say("All are decided.");
}

/** What was typed and not confirmed is saved too, or else its fault is shown. */
async function save() {
  const typed = cards.filter(({ entry }) => entry.draft !== undefined);
  const faulty = typed.find(({ verdict }) => verdict.fault);
  if (faulty) {
    say(`Not saved. Mend or cancel what you typed for ${faulty.suspect.name}.`, true);
    return ACTIONS.edit(faulty);
  }
  typed.forEach(ACTIONS.confirm);
  const decisions = [...entries()].filter(([, { decision }]) => decision).map(([name, { decision }]) => [name, decision]);
  try {
    await saveFile(file, new Map(decisions), language);
    say(`Saved ${file.name}, with ${decisions.length} of your labels.`);
  } catch (error) {
    say(`Not saved: ${error.message} Your decisions are kept.`, true);
  }
}

const MOVES = { j: 1, arrowdown: 1, k: -1, arrowup: -1 };
const PAGE_KEYS = { u: () => history.undo(), r: () => history.redo(), n: next, s: save };
const CARD_KEYS = { a: ACTIONS.accept, d: ACTIONS.dismiss, e: ACTIONS.edit };
const EDITOR_KEYS = { enter: ACTIONS.confirm, escape: ACTIONS.cancel };
for (let digit = 1; digit <= 9; digit++) {
  CARD_KEYS[digit] = (card) => {
    const choice = card.element.querySelectorAll(".choices button")[digit - 1];
    return choice && card.entry.draft === undefined && decide(card, choice.value);
  };
}

let pressed = null; // the key of the last action: while it is held, it does nothing more
addEventListener("keydown", (event) => {
  const [key, typing] = [event.key.toLowerCase(), cards.find(({ field }) => field === event.target)];
  if (!typing && !event.repeat) history.takeKey(event);
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.repeat && key === pressed) return event.preventDefault();
  pressed = null;
  const card = typing ?? place.settle();
  const ofCard = (typing ? EDITOR_KEYS : CARD_KEYS)[key];
  if (!ofCard && (typing || !(key in MOVES || key in PAGE_KEYS))) return;
  event.preventDefault();
  if (key in MOVES) return place.step(card ? MOVES[key] : 0);
  pressed = key;
  if (!ofCard) PAGE_KEYS[key]();
  else if (card && ofCard(card)) {
    place.select(card);
    place.step(1);
  }
});

for (const card of cards) {
  card.field.oninput = () => enter(card, { decision: card.entry.decision, draft: card.field.value }, true);
  card.element.addEventListener("focusin", () => place.select(card));
  // A click scrolls nothing, and the second of two does nothing: another card may be there by then.
  card.element.onclick = ({ target, detail }) => {
    const button = target.closest("button");
    if (!button || detail > 1) return;
    card.element.focus({ preventScroll: true });
    if (!(button.name === "choice" ? decide(card, button.value) : ACTIONS[button.value](card))) return;
    place.select(cards[cards.indexOf(card) + 1]);
    place.settle();
  };
}
byId("next").onclick = next;
byId("save").onclick = save;
if (!file.sheets.length) document.title = document.querySelector("h1").textContent = "Images to label";
byId("saved-as").textContent = file.name;
show();
const place = new Place(cards, `hmer_pll place ${digest}`);
