// The features that words share.
function indexFeatures(features) {
  const { sizes, entries, names } = features;
  features.starts = new Uint32Array(sizes.length + 1);
  features.counts = new Uint32Array(names.length);
  for (let row = 0; row < sizes.length; row++) features.starts[row + 1] = features.starts[row] + sizes[row];
  for (let at = 0; at < entries.length; at++) features.counts[entries[at]]++;
}

function featureCounts({ starts, entries, names }, rows) {
  const counts = new Uint32Array(names.length);
  for (const row of rows) for (let at = starts[row]; at < starts[row + 1]; at++) counts[entries[at]]++;
  return counts;
}

// "loses ng" is a piece of "loses ung#", but not of "gains ung#".
function isPiece(name, other) {
  const changeOf = (text) => ["gains ", "loses "].find((change) => text.startsWith(change)) ?? "";
  const change = changeOf(name);
  return change === changeOf(other) && other.slice(change.length).includes(name.slice(change.length));
}

// Those that set some rows apart from the others, ranked as Presence.shared ranks a cluster's.
function sharedFeatures({ features, size }, rows, most) {
  const found = [];
  featureCounts(features, rows).forEach((count, feature) => {
    const name = features.names[feature], here = count / rows.length;
    const elsewhere = (features.counts[feature] - count) / (size - rows.length), lead = here - (elsewhere || 0);
    if (count > 1 && lead > 0.05) found.push({ feature, name, here, elsewhere, lead });
  });
  const best = found.sort((a, b) => b.lead - a.lead).slice(0, 200), chosen = [];
  for (const { name, lead } of best) {
    // "ung#" stands for "ng" if it leads by nearly as much, since it says more.
    const wholes = best.filter((other) => isPiece(name, other.name) && other.lead > 0.75 * lead);
    const longest = wholes.reduce((a, b) => (b.name.length > a.name.length ? b : a));
    if (!chosen.some((other) => isPiece(name, other.name))) chosen.push(longest);
  }
  return chosen.slice(0, most);
}

function rowsWithFeature({ features: { starts, entries }, order }, feature) {
  return order.filter((row) => entries.subarray(starts[row], starts[row + 1]).includes(feature));
}
