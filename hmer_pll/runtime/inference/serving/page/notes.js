// The note beside a button, which says what is wrong, or that something was copied.

import { make } from "../web/dom.js";

export function tell(note, text, problem = false) {
  note.textContent = text;
  note.classList.toggle("problem", problem);
}

/** `note` then says that it is copied, or how to copy it. */
export async function copy(text, note) {
  tell(note, "");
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
  tell(note, "Copied.");
}
