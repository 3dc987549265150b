// Finding words by their spelling: "ung" anywhere, "-ung" or "ung#" at the end, "ge-" or "#ge" at the beginning.
const folded = (text) => text.normalize("NFC").toLowerCase();

function search(map, query) {
  const words = (map.folded ??= map.words.map((word) => word.toLowerCase())), text = folded(query);
  const inside = /^-.+-$/.test(text);
  const begins = !inside && /^#.|.-$/.test(text), ends = !inside && /^-.|.#$/.test(text);
  const piece = text.replace(/^[-#]\s*(?=.)/, "").replace(/(?<=.)\s*[-#]$/, "");
  const fits = (word) => word.includes(piece) && (!begins || word.startsWith(piece)) && (!ends || word.endsWith(piece));
  const rows = map.order.filter((row) => words[row] === text || fits(words[row]));
  const exact = rows.find((row) => map.words[row] === query) ?? rows.find((row) => words[row] === text);
  return { rows, exact };
}
