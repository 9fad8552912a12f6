// Typed LaTeX as MathML, on a page that has no server to ask. This knows the grammar alone: what a
// command takes, and how it looks, is in a table that Python's own typesetter has filled.

export class Fault extends Error {}

const SLOTS = "甲乙丙"; // in the table's markup: the first argument, the second, and that in [ ]
const SLOT = new RegExp(`<mi>([${SLOTS}])</mi>`, "g");
const NOTHING = "<mrow></mrow>";
const MOST_MARKUP = 1e6;

const tag = (name, ...children) => `<${name}>${children.join("")}</${name}>`;
const escaped = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const filled = (markup, parts) => markup.replace(SLOT, (_, slot) => parts[SLOTS.indexOf(slot)]);
const isScript = (lexeme) => ["^", "_", "\\sp", "\\sb"].includes(lexeme);
const endsRow = (lexeme) => lexeme === undefined || ["}", "&", "\\\\", "\\right"].includes(lexeme) || lexeme.startsWith("\\end{");

function withScripts({ base, limits, _: below, "^": above, primes = "" }) {
  const scripts = [below, (above || primes) && tag("mrow", primes, above ?? "")];
  const name = (limits ? ["under", "over"] : ["sub", "sup"]).filter((_, at) => scripts[at]).join("");
  return name ? tag(`m${name}`, base, ...scripts.filter(Boolean)) : base;
}

/** A lone symbol without its rows. An operator in one would not be spaced, or grow. */
const unwrapped = (markup) => markup.replace(/^(?:<mrow>)+(<m[ino][ >][^<]*<\/m[ino]>)(?:<\/mrow>)+$/, "$1");

/** The table has + and − as signs, which they are only where no operand comes before them. */
function spacedAfter(last, markup) {
  const followsOperand = last && !/^<mo\b[^>]*>[^)\]}|!]/.test(last.base);
  return followsOperand ? unwrapped(markup).replace(/^<mo form="prefix">/, "<mo>") : unwrapped(markup);
}

export class Typesetter {
  unknown = []; // the commands that the table lacks, which are shown by name
  #ahead;
  #table;
  #depth = 0;
  #face = null; // how the letters look, where a command has said so

  constructor(lexemes, table) {
    [this.#ahead, this.#table] = [lexemes.filter((lexeme) => lexeme !== "$").reverse(), table];
    if (lexemes.length > table.max_tokens) throw new Fault("is too long");
    if ((lexemes.length - this.#ahead.length) % 2) throw new Fault("has a $ that is never closed");
  }

  /** Throws a `Fault`, whose message goes on from "The formula". */
  mathml() {
    const markup = this.#enclosed("", undefined);
    return `<math xmlns="http://www.w3.org/1998/Math/MathML" display="block">${markup}</math>`;
  }

  get #next() {
    return this.#ahead.at(-1);
  }

  #entry(lexeme) {
    return Object.hasOwn(this.#table.lexemes, lexeme) ? this.#table.lexemes[lexeme] : {};
  }

  #takes(lexeme) {
    return this.#next === lexeme && this.#ahead.pop();
  }

  #deeper(work) {
    if (++this.#depth > this.#table.max_nesting) throw new Fault("is nested too deeply");
    const face = this.#face;
    const markup = work();
    [this.#depth, this.#face] = [this.#depth - 1, face];
    if (markup.length > MOST_MARKUP) throw new Fault("is nested too deeply");
    return markup;
  }

  /** What stands between an opening, which was taken, and its closing. Breaks make it a table. */
  #enclosed(opening, closing) {
    const [rows, isTable] = [[[]], opening.startsWith("\\begin")];
    for (;;) {
      rows.at(-1).push(this.#deeper(() => this.#row(closing)));
      const end = this.#ahead.pop();
      if (end === closing) break;
      if (end === "\\\\" && opening !== "\\left") rows.push([]);
      else if (end === "&" && !isTable) throw new Fault("has a & outside a table; write \\&");
      else if (end !== "&" && !opening) throw new Fault(`has a ${end} that closes nothing`);
      else if (end !== "&") throw new Fault(`has a ${opening} ${opening === "\\left" ? "with no \\right" : "that is never closed"}`);
    }
    if (!isTable && rows.length === 1) return rows[0][0];
    return tag("mtable", ...rows.map((cells) => tag("mtr", ...cells.map((cell) => tag("mtd", cell)))));
  }

  #row(closing) {
    const atoms = [];
    const joined = () => tag("mrow", ...atoms.map(withScripts));
    while (!endsRow(this.#next) && this.#next !== closing) {
      const [lexeme, last] = [this.#next, atoms.at(-1)];
      const { infix, limits } = this.#entry(lexeme);
      if (infix) return this.#ahead.pop() && filled(infix, [joined(), this.#deeper(() => this.#row(closing))]);
      if (isScript(lexeme) || (lexeme === "'" && last)) this.#script(last ?? (atoms[0] = { base: tag("mrow") }));
      else if (this.#takes("\\limits") || this.#takes("\\nolimits")) Object.assign(last ?? {}, { limits: lexeme === "\\limits" });
      else atoms.push({ base: spacedAfter(last, this.#unit()), limits });
    }
    return joined();
  }

  #script(atom) {
    const lexeme = this.#ahead.pop();
    const place = ["_", "\\sb"].includes(lexeme) ? "_" : "^";
    if (atom[place] || (atom.primes && lexeme === "^" && this.#next === "'")) throw new Fault(`has a second ${place} on one symbol; add braces`);
    if (lexeme === "'") atom.primes = (atom.primes ?? "") + this.#entry("\\prime").markup;
    else atom[place] = this.#argument(place);
  }

  #argument(command) {
    while (this.#entry(this.#next).markup === NOTHING && !this.#entry(this.#next).takes) this.#ahead.pop();
    const next = this.#next;
    const isPrime = next === "'" && !isScript(command);
    const isNone = endsRow(next) || isScript(next) || isPrime || this.#entry(next).infix || /^\\(?:left$|begin\{)/.test(next);
    if (isNone) throw new Fault(`has a ${command} that lacks an argument`);
    return this.#deeper(() => tag("mrow", this.#unit()));
  }

  #unit() {
    const lexeme = this.#ahead.pop();
    if (lexeme === "{") return this.#enclosed("{", "}");
    if (lexeme === "\\left") return tag("mrow", this.#bracket(lexeme), this.#enclosed(lexeme, "\\right"), this.#bracket("\\right"));
    if (this.#table.sizes.includes(lexeme)) return this.#bracket(lexeme);
    if (lexeme.startsWith("\\begin{")) return this.#environment(lexeme);
    if (/^\\oneof(?![a-zA-Z])/.test(lexeme)) return this.#candidates(lexeme);
    if (lexeme === "\\text" && this.#next !== "{") return tag("mtext", "…"); // words that were not read
    if ("%#".includes(lexeme)) throw new Fault(`has a bare ${lexeme}; write \\${lexeme}`);
    if (this.#face?.[lexeme]) return `<mi mathvariant="normal">${this.#face[lexeme]}</mi>`;
    if (this.#entry(lexeme).markup) return this.#command(lexeme);
    if (/^\\\p{L}/u.test(lexeme)) this.unknown.push(lexeme);
    return tag(lexeme.startsWith("\\") ? "mtext" : /\p{L}/u.test(lexeme) ? "mi" : "mo", escaped(lexeme));
  }

  #command(lexeme) {
    const { markup, takes, withOption, letters } = this.#entry(lexeme);
    const outer = this.#face;
    if (letters) this.#face = Object.fromEntries([...letters].map((letter, at) => [this.#table.alphabet[at], letter]));
    const option = withOption && this.#takes("[") && this.#enclosed("[", "]");
    const parts = Array.from({ length: takes }, () => this.#argument(lexeme));
    if (takes) this.#face = outer; // a switch, such as \bf, lasts to the end of its group
    return filled(option ? withOption : markup, [parts[0], parts[1], option]);
  }

  #bracket(size) {
    const { bracket } = this.#entry(this.#ahead.pop());
    if (!bracket) throw new Fault(`has a ${size} with no bracket after it`);
    return unwrapped(bracket);
  }

  #environment(begin) {
    const name = begin.slice("\\begin{".length, -1);
    if (!Object.hasOwn(this.#table.environments, name)) throw new Fault(`has the unknown environment ${name}`);
    if (name === "array" && this.#next !== "{") throw new Fault("has an array with no columns");
    if (name === "array") this.#unit();
    const cells = this.#enclosed(begin, `\\end{${name}}`);
    return this.#table.environments[name].replace(/<mtable>.*<\/mtable>|<mi>甲<\/mi>/, () => cells);
  }

  #candidates(set) {
    const candidates = set.match(/\{(.*)\}/s)?.[1].split(/(?<!\\)\|/).map((text) => text.trim());
    if (!candidates) throw new Fault("has a \\oneof whose braces are missing or open; write \\oneof{x|y}");
    if (!candidates.every((text) => /^(?:\\[a-zA-Z]+|\\.|[^\s{}\\])$/u.test(text))) throw new Fault(`has a candidate in ${set} that is not one token`);
    const [takes, ...others] = new Set(candidates.map((text) => this.#entry(text).takes ?? Number(isScript(text))));
    if (others.length) throw new Fault(`has candidates that take different arguments in ${set}`);
    return tag("mrow", tag("mtext", escaped(set)), ...Array.from({ length: takes }, () => this.#argument(set)));
  }
}
