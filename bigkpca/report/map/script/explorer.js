// What is chosen on the map, and keeping the page in step with it.
const NEIGHBOURS = 8;
const colouringOf = (palette, shade = () => 0) => ({ palette, shade, colour: (row) => palette[shade(row)] });

class Explorer {
  constructor(map, plot) {
    Object.assign(this, { map, plot, word: null, selection: null, labelled: true, visible: [] });
  }

  get colouring() {
    const { column } = this;
    return column ? colouringOf(column.palette, (row) => column.shades[column.codes[row]]) : colouringOf(["#0072b2"]);
  }

  get places() {
    return this.axes.map(({ values }) => values);
  }

  get ringed() {
    return this.word ? [this.word.row, ...(this.word.alike.length ? this.word.alike : this.word.near)] : [];
  }

  get wanted() {
    return [...new Set([...this.ringed, ...this.map.labelled])];
  }

  showAxes(places, frame) {
    this.axes = places.map((place) => this.map.axes[place]);
    this.home = frame ?? this.axes.flatMap((axis) => axis.frame);
    this.plot.title(...this.axes);
    this.plot.frame(this.home);
    this.redraw();
  }

  showAll() {
    this.plot.frame(this.places.flatMap((values) => {
      const low = values.reduce((a, b) => Math.min(a, b)), high = values.reduce((a, b) => Math.max(a, b));
      return [low - 0.05 * (high - low || 1), high + 0.05 * (high - low || 1)];
    }));
  }

  colourBy(name) {
    this.column = this.map.columns.find((column) => column.name === name);
    part("legend").replaceChildren(...legend(this));
    this.changed();
  }

  select(rows, reason, row) {
    this.selection = rows && { rows, reason };
    this.open(row);
  }

  // A word that is out of view comes to the middle.
  open(row) {
    const { map, plot } = this;
    const alike = () => (map.features ? mostAlike(map, row, NEIGHBOURS) : []);
    this.word = row === undefined ? null : { row, alike: alike(), near: nearestOnAxes(map, row, NEIGHBOURS) };
    if (this.word && !rowsInBox([row], ...this.places, plot.box).length) {
      const view = plot.view(...this.places);
      plot.move(view.left(row) / view.width - 0.5, 0.5 - view.top(row) / view.height, 1);
    }
    this.changed();
  }

  changed() {
    const panel = part("panel"), focused = panel.contains(document.activeElement);
    panel.replaceChildren(...(this.word ? wordPanel(this) : []), ...(this.selection ? selectionPanel(this) : []));
    if (focused) panel.focus({ preventScroll: true });
    part("right").scrollTop = 0;
    this.redraw();
  }

  // While the map moves, Bokeh shifts what is drawn already.
  redraw() {
    part("plot").ariaBusy = "true";
    this.timer ??= setTimeout(() => {
      this.timer = null;
      this.draw();
      part("plot").ariaBusy = "false";
    }, 90);
  }

  draw() {
    const { map, plot, selection, colouring, places } = this, view = plot.view(...places);
    if (!(view.width > 2 && view.height > 2)) return;
    this.visible = rowsInBox(map.order, ...places, view.box);
    this.lit = selection ? rowsInBox(selection.rows, ...places, view.box) : this.visible;
    plot.layers[0](selection ? this.visible : [], view, colouringOf(["#aab1b9"]), 0.4);
    plot.layers[1](this.lit, view, colouring, 1);
    const labels = map.words ? labelsFor(map.words, view, this.wanted, this.labelled ? this.lit : []) : [];
    plot.mark(view, colouring, this.ringed, labels);
    const outside = map.size - this.visible.length;
    part("status").value = `${counted(this.visible.length, "word")} in view${outside ? `, ${outside.toLocaleString("en")} outside` : ""}.`;
    part("command").textContent = figureCommand(this);
  }

  // The word at a place in the plot, in pixels. A selected one is preferred.
  at(left, top, reach = 12) {
    const view = this.plot.view(...this.places);
    const near = (rows) => rowNear(rows ?? [], view, left - view.corner[0], top - view.corner[1], reach);
    return near(this.lit) ?? (this.selection ? near(this.visible) : undefined);
  }
}
