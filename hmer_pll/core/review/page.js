"use strict";
const file = JSON.parse(document.querySelector("#labels").textContent);
const cards = [...document.querySelectorAll("li")];
const store = `hmer_pll review ${file.digest}`;
let current = cards[0];

// By name: the label that was chosen. It is read each time, since another tab may have added to it.
const decisions = () => new Map(JSON.parse(localStorage.getItem(store) ?? "[]"));

function show() {
  const chosen = decisions();
  for (const card of cards) {
    const { name, label, suggestion } = card.dataset;
    const text = chosen.get(name);
    const [choice, words] =
      text === undefined ? ["", ""]
      : text === null ? ["label", "Dismissed: the label stays."]
      : text === suggestion && text !== label ? ["suggestion", "Accepted."]
      : ["edit", `Edited: ${text}`];
    card.dataset.choice = choice;
    card.querySelector("output").value = words;
  }
  const done = cards.filter((card) => card.dataset.choice).length;
  document.querySelector("#progress").value = `${done} of ${cards.length} decided`;
}

// `text` is the right label, null to keep the old one, or undefined for no decision.
function decide(text) {
  const chosen = decisions();
  if (text === undefined) chosen.delete(current.dataset.name);
  else chosen.set(current.dataset.name, text);
  localStorage.setItem(store, JSON.stringify([...chosen]));
  show();
  move(text === undefined ? 0 : 1);
}

function move(step) {
  current = cards[cards.indexOf(current) + step] ?? current;
  current.focus({ preventScroll: true });
  current.scrollIntoView({ block: "nearest" });
}

function edit() {
  const input = current.querySelector("input");
  input.value = decisions().get(current.dataset.name) ?? current.dataset.label;
  input.setCustomValidity("");
  input.hidden = false;
  input.focus();
}

function problemOf(text) {
  if (!text) return "A label cannot be empty.";
  if (file.classes.length) {
    const strange = text.split("|").find((name) => !file.classes.includes(name.trim()));
    return strange === undefined ? "" : `There is no class ${strange}. Join candidates with |.`;
  }
  let depth = 0;
  for (const [sign] of text.matchAll(/\\.|[{}]/g)) {
    depth += (sign === "{") - (sign === "}");
    if (depth < 0) break;
  }
  return depth ? "The braces do not balance." : "";
}

// A spreadsheet would run what begins with one of these signs. Our readers take the mark away.
const cell = (text) => `"${text.replace(/^(?='*[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`;

function save() {
  const chosen = decisions();
  const corrected = new Set();
  const rows = file.rows.flatMap(([name, label, ...others]) => {
    const text = chosen.get(name) ?? null;
    if (text === null) return [[name, label, ...others]];
    if (corrected.has(name)) return []; // the decision takes the place of all its answers
    corrected.add(name);
    return [[name, text, ...others]];
  });
  const lines = [file.header, ...rows].map((row) => `${row.map(cell).join(",")}\n`);
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "corrected.csv" }).click();
}

const actions = {
  a: () => decide(current.dataset.suggestion),
  d: () => decide(null),
  u: () => decide(undefined),
  e: edit,
  s: save,
  j: () => move(1),
  k: () => move(-1),
  arrowdown: () => move(1),
  arrowup: () => move(-1),
};

function whileEditing({ key, target: input }) {
  const text = input.value.trim();
  input.setCustomValidity(key === "Enter" ? problemOf(text) : "");
  if (key === "Escape") move(0);
  else if (key === "Enter" && input.reportValidity()) decide(text);
  else return;
  input.hidden = true;
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !current) return;
  if (event.target.matches("input")) return whileEditing(event);
  const action = actions[event.key.toLowerCase()];
  if (action) event.preventDefault();
  action?.();
});
for (const card of cards) {
  card.addEventListener("focusin", () => (current = card));
  card.addEventListener("click", ({ target }) => {
    current = card;
    if (target.matches("button")) actions[target.value]();
  });
}
document.querySelector("#save").addEventListener("click", save);
addEventListener("storage", show);
show();
current = cards.find((card) => !card.dataset.choice) ?? current;
current?.focus({ preventScroll: current === cards[0] });
