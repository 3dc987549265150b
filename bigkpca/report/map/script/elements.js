// Making elements. Strings become text nodes, so no word is ever read as HTML.
const part = (name) => document.getElementById(`map-${name}`);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => (Number.isNaN(share) ? "–" : share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const link = (onclick, ...children) => element("button", { type: "button", className: "link", onclick }, ...children);
const swatch = (colour) => element("span", { className: "swatch", style: `background: ${colour}` });
const cell = (content) => element("td", {}, ...[content].flat());

function table(head, rows) {
  const heads = head.length ? [element("tr", {}, ...head.map((name) => element("th", {}, name)))] : [];
  return element("table", {}, ...heads, ...rows.map((row) => element("tr", {}, ...row.map(cell))));
}

// A long list, a page at a time. A new page takes the keyboard's focus from the button that asked for it.
function paged(count, page, item, start = 0) {
  const stop = Math.min(count, start + page), items = Array.from({ length: stop - start }, (_, at) => item(start + at));
  const more = link(() => {
    const next = paged(count, page, item, stop);
    more.replaceWith(...next);
    next[0].focus();
  }, `${(count - stop).toLocaleString("en")} more…`);
  return stop < count ? [...items, more] : items;
}
