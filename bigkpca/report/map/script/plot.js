// Drawing with Bokeh, which has the axes, the zoom and the tools.
class Plot {
  static mostDots = 6000;

  static async within(element) {
    const plot = new Plot();
    plot.shown = await Bokeh.Plotting.show(plot.figure, element);
    await plot.shown.ready;
    return plot;
  }

  constructor() {
    // Bokeh would take a pause at the start of a drag for a long press, and then ignore the drag.
    Bokeh.require("core/ui_gestures").UIGestures.press_threshold = 60_000;
    this.ranges = [new Bokeh.Range1d(), new Bokeh.Range1d()];
    const wheel = new Bokeh.WheelZoomTool({ zoom_on_axis: false, speed: 1 / 300 });
    // Regions are searched among all words, and not among the dots that Bokeh holds.
    const lasso = new Bokeh.LassoSelectTool({ renderers: [], continuous: false });
    this.tools = { move: new Bokeh.PanTool(), lasso, box: new Bokeh.BoxSelectTool({ renderers: [] }) };
    this.figure = Bokeh.Plotting.figure({
      x_range: this.ranges[0], y_range: this.ranges[1], tools: [...Object.values(this.tools), wheel],
      sizing_mode: "stretch_both", toolbar_location: null, outline_line_color: "#d8dee4", lod_threshold: null,
    });
    this.figure.toolbar.active_scroll = wheel;
    this.figure.grid.grid_line_color = "#f0f2f4";
    for (const axis of [this.figure.xaxis, this.figure.yaxis]) {
      axis.axis_label_text_font_style = "normal";
      axis.axis_line_color = axis.minor_tick_line_color = null;
      axis.major_tick_line_color = "#afb8c1";
    }
    this.layers = [this.layer(), this.layer()];
    this.rings = this.glyph("scatter", ["x", "y", "size"], { fill_color: null, line_color: "#1f2328", line_width: 1.5 });
    this.pins = this.glyph("scatter", ["x", "y", "fill_color"], { size: 6, line_color: "#1f2328", line_width: 0.8 });
    this.labels = this.glyph("text", ["x", "y", "text", "y_offset", "text_font_style"], {
      text_font: { value: "sans-serif" }, text_font_size: "12px", text_color: "#1f2328", anchor: { value: "center" },
      background_fill_color: "white", background_fill_alpha: 0.72, padding: [2, 0], border_radius: 3,
    });
  }

  // Returns a function that gives the glyph new data, or none.
  glyph(kind, names, style) {
    const empty = Object.fromEntries(names.map((name) => [name, []])), source = new Bokeh.ColumnDataSource({ data: empty });
    this.figure[kind]({ source, ...style, ...Object.fromEntries(names.map((field) => [field, { field }])) });
    return (data) => (source.data = data ?? empty);
  }

  layer() {
    const image = this.glyph("image_rgba", ["image", "x", "y", "dw", "dh"], {});
    const dots = this.glyph("scatter", ["x", "y", "size", "fill_color", "fill_alpha"], { line_color: null });
    return (rows, view, colouring, strength) => {
      const many = rows.length > Plot.mostDots, { x0, x1, y0, y1 } = view.box;
      image(many ? { image: [densityImage(rows, view, colouring, strength)], x: [x0], y: [y0], dw: [x1 - x0], dh: [y1 - y0] } : null);
      const drawn = many ? [] : [...rows].reverse(), size = Math.max(3.5, Math.min(8, 220 / Math.sqrt(rows.length)));
      dots({
        ...view.points(drawn), size: drawn.map(() => size), fill_alpha: drawn.map(() => 0.75 * strength),
        fill_color: drawn.map((row) => colouring.colour(row)),
      });
    };
  }

  get box() {
    const [x, y] = this.ranges;
    return { x0: x.start, x1: x.end, y0: y.start, y1: y.end };
  }

  frame([x0, x1, y0, y1]) {
    this.ranges[0].setv({ start: x0, end: x1 });
    this.ranges[1].setv({ start: y0, end: y1 });
  }

  // By shares of the frame's size.
  move(right, up, zoom) {
    const { x0, x1, y0, y1 } = this.box;
    const range = (start, end, shift) => [-zoom, zoom].map((side) => start + (end - start) * (0.5 + shift + side / 2));
    this.frame([...range(x0, x1, right), ...range(y0, y1, up)]);
  }

  // Where rows are, in pixels from the frame's top left corner.
  view(x, y) {
    const { box } = this, { width, height, left, top } = this.shown.frame.bbox;
    const across = width / (box.x1 - box.x0), down = height / (box.y1 - box.y0);
    return {
      box, width, height, corner: [left, top],
      left: (row) => (x[row] - box.x0) * across,
      top: (row) => (box.y1 - y[row]) * down,
      points: (rows) => ({ x: rows.map((row) => x[row]), y: rows.map((row) => y[row]) }),
    };
  }

  title(horizontal, vertical) {
    const title = ({ title, ends: [low, high] }) => (low || high ? `${title}\n← ${clipped(low)}      ${clipped(high)} →` : title);
    // In a bare string, Bokeh would read features such as $$ or \( as TeX.
    this.figure.xaxis.axis_label = new Bokeh.PlainText({ text: title(horizontal) });
    this.figure.yaxis.axis_label = new Bokeh.PlainText({ text: title(vertical) });
  }

  mark(view, colouring, ringed, labels) {
    this.rings({ ...view.points(ringed), size: ringed.map((_, at) => (at ? 10 : 16)) });
    const points = view.points(labels.map(({ row }) => row));
    this.pins({ ...points, fill_color: labels.map(({ row }) => colouring.colour(row)) });
    this.labels({
      ...points, text: labels.map(({ text }) => text), y_offset: labels.map(({ lift }) => -lift),
      text_font_style: labels.map(({ bold }) => (bold ? "bold" : "normal")),
    });
  }

  // Bokeh names its events "tap", "mousemove" and so on.
  on(name, handle) {
    this.figure.on_event(name, handle);
  }

  onReframed(handle) {
    const { inner_width, inner_height } = this.figure.properties;
    for (const changing of [...this.ranges, inner_width, inner_height]) changing.change.connect(() => handle());
  }
}
