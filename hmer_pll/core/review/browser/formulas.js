// The language of formulas' labels. `judge` gives what is `shown` of a typed label, or its `fault`,
// and `choices` gives the labels that one click picks.

import { asMath } from "../../web/dom.js";
import { lexemesOf } from "./latex/lexing.js";
import { Fault, Typesetter } from "./latex/typesetting.js";

export function formulaLanguage(table) {
  return {
    judge(text) {
      try {
        const typesetter = new Typesetter(lexemesOf(text, table.characters), table);
        const [shown, [unknown]] = [asMath(typesetter.mathml()), typesetter.unknown];
        if (unknown) return { shown, fault: `The formula has the unknown command ${unknown}.`, mayBeOwn: true };
        return shown.textContent ? { shown } : { fault: "A label cannot be empty." };
      } catch (error) {
        if (error instanceof Fault) return { fault: `The formula ${error.message}.` };
        throw error;
      }
    },

    choices: ({ others }) => others,

    /** A file in tokens is split at its spaces and no more. */
    written: (text) => (table.in_tokens ? lexemesOf(text, table.characters).join(" ") : text),
  };
}
