// The words that are most like one word.

// The numbers below `count` with the highest scores, of which -Infinity never counts.
function best(count, most, score) {
  const found = [];
  for (let at = 0; at < count; at++) {
    const value = score(at);
    if (!(value > (found[most - 1]?.value ?? -Infinity))) continue;
    found.push({ at, value });
    found.sort((a, b) => b.value - a.value).splice(most);
  }
  return found.map(({ at }) => at);
}

function nearestOnAxes({ axes, size }, own, most) {
  const squares = new Float64Array(size);
  for (const { values } of axes) for (let row = 0; row < size; row++) squares[row] += (values[row] - values[own]) ** 2;
  return best(size, most, (row) => (row === own ? -Infinity : -squares[row]));
}

// By the cosine of the two sets of features.
function mostAlike({ features, size }, own, most) {
  const { starts, entries, sizes } = features, has = featureCounts(features, [own]);
  return best(size, most, (row) => {
    let shared = 0;
    for (let at = starts[row]; at < starts[row + 1]; at++) shared += has[entries[at]];
    return shared && row !== own ? shared / Math.sqrt(sizes[row]) : -Infinity;
  });
}
