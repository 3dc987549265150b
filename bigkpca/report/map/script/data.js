// Unpacking what payload.py packed.
const ARRAYS = { uint8: Uint8Array, int16: Int16Array, uint16: Uint16Array, uint32: Uint32Array };

async function inflated({ packed, bytes }) {
  const text = atob(bytes), raw = new Uint8Array(text.length);
  for (let at = 0; at < raw.length; at++) raw[at] = text.charCodeAt(at);
  const response = new Response(new Response(raw).body.pipeThrough(new DecompressionStream("deflate")));
  return packed === "json" ? response.json() : new ARRAYS[packed](await response.arrayBuffer());
}

async function unpacked(value) {
  if (value === null || typeof value !== "object") return value;
  if (value.packed) return inflated(value);
  for (const key of Object.keys(value)) value[key] = await unpacked(value[key]);
  return value;
}

async function loadMap(json) {
  const map = await unpacked(JSON.parse(json));
  map.size = map.order.length;
  for (const axis of map.axes) {
    const [middle, spread, step] = axis.scale;
    const levels = Float64Array.from({ length: 65536 }, (_, at) => middle + spread * Math.sinh((at - 32768) * step));
    axis.values = new Float32Array(axis.steps).map((steps) => levels[steps + 32768]);
  }
  for (const column of map.columns) column.counts = tally(column, map.order);
  if (map.features) indexFeatures(map.features);
  return map;
}

// How many of some rows hold each of a column's values.
function tally(column, rows) {
  const counts = new Uint32Array(column.values.length);
  for (let at = 0; at < rows.length; at++) counts[column.codes[rows[at]]]++;
  return counts;
}
