// What the page says about one word, or about a selection.
const nameOf = (map, row) => map.words?.[row] ?? "A word";

function wordCard(map, row) {
  const cells = map.columns.map(({ noun, values, codes }) => [noun, values[codes[row]]]);
  return [element("h3", {}, nameOf(map, row)), table([], cells)];
}

function wordList(explorer, rows) {
  const { colouring, map } = explorer;
  const item = (at) => link(() => explorer.open(rows[at]), swatch(colouring.colour(rows[at])), map.words[rows[at]]);
  return element("div", { className: "words" }, ...paged(rows.length, 100, item));
}

function wordPanel(explorer) {
  const { map, word: { row, alike, near } } = explorer;
  const list = (title, rows) => (map.words && rows.length ? [element("h4", {}, title), wordList(explorer, rows)] : []);
  return [...wordCard(map, row), ...list("Most features in common", alike), ...list(`Nearest on all ${map.axes.length} axes`, near)];
}

function selectionPanel(explorer) {
  const { map, column, selection: { rows, reason } } = explorer;
  const parts = [element("h3", {}, `${counted(rows.length, "word")} ${reason}`)];
  const shared = map.features ? sharedFeatures(map, rows, 6) : [];
  if (shared.length) {
    const line = ({ feature, name, here, elsewhere }) => {
      const choose = () => explorer.select(rowsWithFeature(map, feature), `with the feature ${name}`);
      return [link(choose, name), percent(here), percent(elsewhere)];
    };
    parts.push(table(["shared feature", "here", "elsewhere"], shared.map(line)));
  }
  if (column && !column.ticks.length && rows.length) parts.push(classShares(map, column, rows));
  return map.words ? [...parts, wordList(explorer, rows)] : parts;
}

function classShares(map, column, rows) {
  const here = tally(column, rows), others = map.size - rows.length;
  const line = (code) => [
    [swatch(column.palette[column.shades[code]]), column.values[code] || "(empty)"],
    percent(here[code] / rows.length),
    percent((column.counts[code] - here[code]) / others),
  ];
  return table([column.noun, "here", "elsewhere"], best(here.length, 4, (code) => here[code] || -Infinity).map(line));
}
