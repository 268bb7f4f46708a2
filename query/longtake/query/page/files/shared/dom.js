// Builds elements. A string only ever becomes a text node, so words from footage are never markup.

/** Makes an element, as in `h("a.quiet", { href, onclick }, "text", child)`. False and null children are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Listens to an event of the window until `signal` aborts. */
export const listen = (signal, type, handler) => addEventListener(type, handler, { signal });

/** Draws only when the data has changed, so that polling keeps the focus, scroll and pictures. */
export function redraw(element, data, draw) {
  const drawn = JSON.stringify(data);
  if (element.drawn !== drawn) fill(element, draw());
  element.drawn = drawn;
  return element;
}

/** Updates a list to have one child per item, in order. A child that has its item's key is reused. */
export function keep(list, items, make, keyOf = (item) => item.id) {
  const wanted = new Set(items.map(keyOf));
  for (const child of [...list.children]) if (!wanted.has(child.key)) child.remove();
  const known = new Map([...list.children].map((child) => [child.key, child]));
  items.forEach((item, at) => {
    const child = known.get(keyOf(item)) ?? Object.assign(make(item), { key: keyOf(item) });
    if (list.children[at] !== child) list.insertBefore(child, list.children[at] ?? null);
    child.update?.(item);
  });
}

const PATHS = {
  streams: "M3 6h18v12H3zM10 9.500v5l4.500-2.500z",
  search: "M10.500 4a6.500 6.500 0 1 0 0 13 6.500 6.500 0 0 0 0-13zM15.500 15.500 20 20",
  ask: "M4 5h16v11H10l-4 4v-4H4zM8 9h8M8 12h5",
  people:
    "M9 5a3.500 3.500 0 1 0 0 7 3.500 3.500 0 0 0 0-7zM2.500 19c1-3 3-4 6.500-4s5.500 1 6.500 4M16 5.500a3.300 3.300 0 0 1 0 6M18 15.300c2 .6 3 1.700 3.500 3.700",
  pencil: "M5 19l1-4L16.500 4.500l3 3L9 18zM14 7l3 3",
  entities: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4.500 20c1-4 4-5 7.500-5s6.500 1 7.500 5",
  watches: "M6 16v-5a6 6 0 0 1 12 0v5l2 2H4zM10 21h4",
  models: "M7 7h10v10H7zM10 3v4M14 3v4M10 17v4M14 17v4M3 10h4M3 14h4M17 10h4M17 14h4",
  play: "M8 5v14l11-7z",
  close: "M6 6l12 12M18 6 6 18",
  edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  plus: "M12 5v14M5 12h14",
  image: "M4 5h16v14H4zM4 16l5-5 4 4 3-3 4 4M15.500 8.500h.01",
  link: "M10 14l4-4M9 10l-3 3a3.500 3.500 0 0 0 5 5l3-3M15 14l3-3a3.500 3.500 0 0 0-5-5l-3 3",
  theme: "M12 3a9 9 0 1 0 9 9 7 7 0 0 1-9-9z",
  leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  sound: "M4 10v4M8 7v10M12 4v16M16 8v8M20 11v2",
};

export function icon(name) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const [svg, path] = [make("svg"), make("path")];
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", PATHS[name]);
  return fill(svg, path);
}
