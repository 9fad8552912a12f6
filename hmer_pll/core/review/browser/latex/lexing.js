// From typed text to LaTeX's lexemes.

const LEXEME = /\\oneof\s*\{(?:\\.|[^{}\\]|\{[^{}]*\})*\}|\\(?:begin|end)\{[a-zA-Z]+\*?\}|\\[a-zA-Z]+|\\.|\S/gsu;

/** `characters` has the LaTeX of a keyboard's or a word processor's signs, such as × and ². */
export function lexemesOf(text, characters) {
  const ofRun = (run) => [...run].map((sign) => characters[sign] ?? sign.normalize("NFKC")).join("");
  const latex = text
    .normalize("NFC")
    .replace(/[\p{Cf}\p{Variation_Selector}]/gu, "")
    .replace(/([√∛∜])\s*(?:(\d+(?:\.\d+)?)|\(((?:[^()]|\([^()]*\))+)\))/g, "$1{$2$3}")
    .replace(/[^\0-\x7f]+/g, (run) => ofRun(run).replace(/([_^])\{[^{}]*(?:\}\1\{[^{}]*)+/g, (scripts, sign) => scripts.replaceAll(`}${sign}{`, "")))
    .replace(/(\\(?:begin|end))\s*\{([a-zA-Z\s]+\*?)\s*\}/g, (_, side, name) => `${side}{${name.replace(/\s/g, "")}}`)
    .replace(/(\\(?:operatorname|[hv]space))\s*\*/g, "$1");
  return latex.match(LEXEME) ?? [];
}
