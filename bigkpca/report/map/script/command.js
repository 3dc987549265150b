// The command that draws the present view for a paper.
const quoted = (text) => (/^[\p{L}\p{N}_.,=+-]+$/u.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

function figureCommand({ map, axes, column, plot, wanted }) {
  const { x0, x1, y0, y1 } = plot.box;
  const digits = (low, high) => Math.min(20, Math.max(0, 3 - Math.floor(Math.log10(high - low))));
  const edges = [[x0, x1], [y0, y1]].flatMap((pair) => pair.map((edge) => edge.toFixed(digits(...pair))));
  // Clusters depend on all axes, so any beyond the first ten are named too.
  const others = map.axes.some(({ number }) => number > map.axes.length) || map.axes.length > 10 ? map.axes : [];
  const numbers = [...new Set([...axes, ...others])].map(({ number }) => number);
  const labels = map.words ? wanted.map((row) => `--label=${quoted(map.words[row])}`) : [];
  const colour = quoted(column?.name ?? map.none);
  return [map.command, `--axes=${numbers} --colour=${colour} --window=${edges}`, ...labels, "--out map.pdf"].join(" ");
}
