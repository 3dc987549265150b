// Very many words as one image, which is quick without WebGL. A pixel has the mean colour of its words.
function densityImage(rows, view, colouring, strength) {
  const width = Math.ceil(view.width), height = Math.ceil(view.height);
  const channels = colouring.palette.map((hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)));
  const sums = new Uint32Array(4 * width * height), around = [0, 4, 4 * width, 4 * width + 4];
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at], colour = channels[colouring.shade(row)];
    const left = Math.max(0, Math.min(width - 2, Math.round(view.left(row)) - 1));
    const up = Math.max(0, Math.min(height - 2, Math.round(view.height - view.top(row)) - 1));
    for (let corner = 0; corner < 4; corner++) {
      const pixel = 4 * (up * width + left) + around[corner];
      for (let channel = 0; channel < 3; channel++) sums[pixel + channel] += colour[channel];
      sums[pixel + 3]++;
    }
  }
  const bytes = new Uint8ClampedArray(sums.length), full = Math.log(2 + rows.length / 8000);
  for (let pixel = 0; pixel < sums.length; pixel += 4) {
    const count = sums[pixel + 3];
    if (!count) continue;
    for (let channel = 0; channel < 3; channel++) bytes[pixel + channel] = sums[pixel + channel] / count;
    bytes[pixel + 3] = 255 * strength * Math.min(1, 0.45 + (0.55 * Math.log(count)) / full);
  }
  return Bokeh.require("core/util/ndarray").ndarray(bytes.buffer, { dtype: "uint32", shape: [height, width] });
}
