// Choosing the words that have space for a label.
const LABEL_HEIGHT = 16;
const ruler = new OffscreenCanvas(1, 1).getContext("2d");
const clipped = (word) => (word.length > 28 ? [...word].slice(0, 27).join("") + "…" : word).replace(/\s/g, " ");

// The `wanted` rows come first. Among many `others`, each cell of a grid has one try.
function labelsFor(words, view, wanted, others) {
  const labels = [], tried = new Set(), [wide, high] = others.length > 300 ? [105, 46] : [24, 12];
  const place = (row, bold) => {
    ruler.font = `${bold ? "bold " : ""}12px sans-serif`;
    const text = clipped(words[row]), half = ruler.measureText(text).width / 2 + 4, left = view.left(row);
    for (const lift of bold ? [15, -15] : [11]) {
      const top = view.top(row) - lift;
      const touches = (other) => Math.abs(other.top - top) < LABEL_HEIGHT && Math.abs(other.left - left) < other.half + half;
      const framed = left > half && left < view.width - half && top > 8 && top < view.height - 8;
      if (framed && !labels.some((other) => other.row === row || touches(other))) {
        return labels.push({ row, text, left, top, half, lift, bold });
      }
    }
  };
  for (const row of wanted) place(row, true);
  for (let at = 0; at < others.length; at++) {
    const cell = Math.floor(view.left(others[at]) / wide) * 4096 + Math.floor(view.top(others[at]) / high);
    if (!tried.has(cell)) place(others[at], false);
    tried.add(cell);
  }
  return labels;
}
