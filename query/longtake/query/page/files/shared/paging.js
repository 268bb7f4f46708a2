// Reads a route's pages only as they are needed, and shows them a few items at a time.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { button, failure, reload } from "./widgets.js";

/** Yields each page of a route. `cursor` names the parameter that takes a page's `next`. */
export async function* pagesOf(path, query, signal, cursor = "after") {
  let next = query[cursor];
  do {
    const page = await get(path, { ...query, [cursor]: next }, signal);
    yield page;
    next = page.next;
  } while (next !== null);
}

/** Yields the items in one field of each page. */
export async function* itemsOf(path, field, query, signal) {
  for await (const page of pagesOf(path, query, signal)) yield* page[field];
}

/** Fills `list` from an async iterator, `size` items at a time. Resolves to it and its button, or to null if it is empty. */
export async function pagedList(list, items, size, draw) {
  let ahead = await items.next();
  const add = async () => {
    for (let count = 0; count < size && !ahead.done; count++) {
      list.append(draw(ahead.value));
      ahead = await items.next();
    }
    footer.hidden = ahead.done;
  };
  const showMore = async () => {
    const shown = list.children.length;
    // An iterator that has failed cannot go on, so trying again starts afresh.
    await add().catch((error) => fill(footer, failure(error, reload)));
    list.children[shown]?.querySelector(":is(a, button):not([tabindex])")?.focus({ preventScroll: true });
  };
  const footer = h(".row", button("Show more", showMore));
  if (ahead.done) return null;
  await add();
  return [list, footer];
}
