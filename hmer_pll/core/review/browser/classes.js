// The language of a classifier's labels. As with formulas, `judge` gives what is `shown` of a typed
// label, or its `fault`, and `choices` gives the labels that one click picks.

const ALWAYS_LISTED = 20; // more classes are listed in the editor, where typing narrows them down
const MOST_LISTED = 100;

export const namesIn = (text) => text.split("|").map((name) => name.trim());

export function classLanguage(classes) {
  return {
    judge(text) {
      const strange = namesIn(text).find((name) => !classes.includes(name));
      if (strange === undefined) return { shown: text };
      return { fault: strange ? `There is no class ${strange}. Join candidates with |.` : "A class is missing." };
    },

    /** `typed` is null while the editor is closed. */
    choices(_, typed) {
      const begun = namesIn(typed ?? "").at(-1).toLowerCase();
      const narrowed = typed === null ? [] : classes.filter((name) => name.toLowerCase().includes(begun));
      return (classes.length > ALWAYS_LISTED ? narrowed.slice(0, MOST_LISTED) : classes).map((text) => ({ text }));
    },
  };
}
