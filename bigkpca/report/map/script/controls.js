// Connecting the controls, the pointer and the keyboard to the map.
async function start() {
  const map = await loadMap(part("data").textContent), plot = await Plot.within(part("canvas"));
  const explorer = new Explorer(map, plot);
  explorer.showAxes([0, 1], map.window);
  explorer.colourBy(map.colour);
  plot.onReframed(() => explorer.redraw());
  for (const connect of [connectMenus, connectPointer, connectActions]) connect(explorer);
}

function connectMenus(explorer) {
  const { map, plot } = explorer, menus = [part("x"), part("y")];
  menus.forEach((menu, side) => {
    menu.append(...map.axes.map(({ title }, place) => new Option(title.replace(" of the variance", ""), place, false, place === side)));
    menu.onchange = () => {
      // Choosing the other side's axis swaps the two.
      if (menus[0].value === menus[1].value) menus[1 - side].value = map.axes.indexOf(explorer.axes[side]);
      explorer.showAxes(menus.map(({ value }) => value));
    };
  });
  const colours = [...map.columns.map(({ name }) => name), map.none];
  part("colour").append(...colours.map((name) => new Option(name, name, false, name === map.colour)));
  part("colour").onchange = ({ target }) => explorer.colourBy(target.value);
  part("drag").onchange = ({ target }) => (plot.tools[target.value].active = true);
  if (!map.words) return;
  part("labels").onchange = ({ target }) => {
    explorer.labelled = target.checked;
    explorer.redraw();
  };
  part("search").oninput = ({ target }) => {
    const query = target.value.trim(), { rows, exact } = query ? search(map, query) : {};
    explorer.select(rows, `for “${query}”`, exact);
  };
}

function connectPointer(explorer) {
  const { map, plot } = explorer, tip = part("tip");
  plot.on("mousemove", ({ sx, sy }) => {
    const row = explorer.at(sx, sy), plotElement = part("plot");
    tip.hidden = row === undefined;
    if (tip.hidden) return;
    tip.replaceChildren(...wordCard(map, row));
    const beside = (at, size, most) => `${Math.max(0, at + 14 + size < most ? at + 14 : at - 14 - size)}px`;
    tip.style.left = beside(sx, tip.offsetWidth, plotElement.clientWidth);
    tip.style.top = beside(sy, tip.offsetHeight, plotElement.clientHeight);
  });
  for (const name of ["mouseleave", "panstart"]) plot.on(name, () => (tip.hidden = true));
  plot.on("tap", ({ sx, sy }) => explorer.open(explorer.at(sx, sy)));
  plot.on("selectiongeometry", ({ geometry, final }) => {
    const within = geometry.type === "poly" ? rowsInOutline : rowsInBox;
    if (final) explorer.select(within(map.order, ...explorer.places, geometry), "in the region");
  });
}

// Each button has a key, which works while the plot has the focus.
function connectActions(explorer) {
  const { map, plot } = explorer;
  const actions = {
    ArrowLeft: () => plot.move(-0.15, 0, 1),
    ArrowRight: () => plot.move(0.15, 0, 1),
    ArrowUp: () => plot.move(0, 0.15, 1),
    ArrowDown: () => plot.move(0, -0.15, 1),
    "+": () => plot.move(0, 0, 2 / 3),
    "-": () => plot.move(0, 0, 3 / 2),
    0: () => plot.frame(explorer.home),
    a: () => explorer.showAll(),
    s: () => explorer.select(rowsInBox(map.order, ...explorer.places, plot.box), "in the region"),
    Enter: () => {
      const { corner, width, height } = plot.view(...explorer.places);
      explorer.open(explorer.at(corner[0] + width / 2, corner[1] + height / 2, Infinity));
    },
    Escape: () => {
      if (map.words) part("search").value = "";
      explorer.select(null);
    },
  };
  for (const button of part("actions").querySelectorAll("button")) button.onclick = actions[button.value];
  part("plot").onkeydown = (event) => {
    const action = actions[event.key === "=" ? "+" : event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };
}
