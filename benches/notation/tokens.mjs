// Counts the tokens of session-log lines and of the same content as sentences (lines.tsv, written by a model).
// Run in this directory: npm install --no-save js-tiktoken && node tokens.mjs
import { readFileSync } from "node:fs";
import { getEncoding } from "js-tiktoken";

const rows = readFileSync(new URL("lines.tsv", import.meta.url), "utf8").trim().split("\n");
const joinColumn = (index, separator) => rows.map((row) => row.split("\t")[index]).join(separator);
const [notation, prose] = [joinColumn(0, "\n"), joinColumn(1, " ")];

console.log(`${rows.length} lines; Memvault's estimate: ${Math.ceil(Buffer.byteLength(notation) / 4)}`);
for (const name of ["o200k_base", "cl100k_base"]) {
  const encoding = getEncoding(name);
  console.log(`${name}: notation ${encoding.encode(notation).length}, prose ${encoding.encode(prose).length}`);
}
