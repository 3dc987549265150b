// The legend, whose entries select their words.
function legend(explorer) {
  const { column, map } = explorer;
  if (!column) return [];
  const { values, counts, shades, palette, ticks, codes } = column, grey = palette.length - 1;
  const heading = element("h3", {}, column.title), greyed = shades.filter((shade) => shade === grey).length;
  if (ticks.length) {
    const bar = element("div", { className: "scale", style: `background: linear-gradient(to right, ${palette.slice(0, -1)})` });
    bar.append(...ticks.map(([at, text]) => element("span", { style: `left: ${100 * at}%; translate: ${-100 * at}%` }, text)));
    return [heading, bar, ...(greyed ? [element("p", {}, "Grey words have no number.")] : [])];
  }
  const entry = (code) => {
    const name = values[code] || "(empty)", count = element("small", {}, counts[code].toLocaleString("en"));
    const choose = () => explorer.select(map.order.filter((row) => codes[row] === code), `with ${column.noun} ${name}`);
    return link(choose, swatch(palette[shades[code]]), element("bdi", {}, name), count);
  };
  const note = `Of ${counted(values.length, "value")}, the ${grey} most frequent have colours. Choose any to see its words.`;
  const entries = element("div", { className: "entries" }, ...paged(values.length, 40, entry));
  return [heading, ...(values.length > grey && greyed ? [element("p", {}, note)] : []), entries];
}
