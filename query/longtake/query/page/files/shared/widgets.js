// Buttons, fields, dialogs and notices that all views share.

import { request } from "./api.js";
import { fill, h, icon, redraw } from "./dom.js";
import { link, sentence } from "./format.js";

export const button = (label, onclick, look = "") =>
  h(`button${look}`, { type: "button", onclick: (event) => busy(event.currentTarget, () => onclick(event)) }, label);

/** Makes a button that ignores the second click of a double click, which may have been meant for one that was there before. */
export const onceButton = (label, act, look) => button(label, (event) => event.detail < 2 && act(), look);

export const iconButton = (name, label, onclick) =>
  h("button.icon", { type: "button", "aria-label": label, title: label, onclick }, icon(name));

export const linkButton = (href, ...label) => h("a.button", { href }, label);

export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));

export const textInput = (name, attributes) => h("input", { name, autocomplete: "off", ...attributes });

/** Makes the large input of a search or a question, which has the focus while it is empty. */
export const queryInput = (label, value, placeholder, attributes) =>
  h("input.big", { name: "q", value, placeholder, "aria-label": label, autocomplete: "off", autofocus: !value, ...attributes });

export const tick = (label, attributes) => h("label.tick", h("input", { type: "checkbox", ...attributes }), h("span", label));

export function select(attributes, choices, chosen) {
  const options = choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label));
  return h("select", attributes, options);
}

export const heading = (title, ...actions) => h(".heading", h("h1", title), h(".row", actions));

export const loading = (what) => h(".state.loading", { role: "status" }, h(".spinner"), h("p", what));

export const empty = (name, title, advice, action) => h(".state", icon(name), h("h2", title), h("p", advice), action);

/** Says that there is nothing to show, with a link back to the streams. */
export const nothingHere = (name, title, advice) => empty(name, title, advice, linkButton(link("streams"), "Go to the streams"));

export const failure = (error, again, more) =>
  h(".notice.bad", { role: "alert" }, h("span", withCode(sentence(error.message))), more, again && button("Try again", again));

/** Shows as code the parts of one of the service's messages that are between backticks. */
export const withCode = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? h("code", part) : part));

/** Makes an element whose `show` displays the latest error, or clears it when given null. */
export function errorNotice() {
  const place = h(".trouble");
  place.show = (error) => redraw(place, error?.message ?? null, () => error && failure(error));
  return place;
}

export function toast(content, seconds = 6) {
  const dismiss = () => shown.remove();
  const shown = h(".toast", content, iconButton("close", "Dismiss", dismiss));
  const toasts = document.getElementById("toasts");
  toasts.append(shown);
  if (toasts.children.length > 3) toasts.firstChild.remove();
  setTimeout(dismiss, seconds * 1000);
  return shown;
}

/** Shows a toast that says what changed, with a button that reverses it once. */
export function reversibleToast(said, label, reverse) {
  const reverseButton = onceButton(label, () => {
    shown.remove();
    return reverse();
  });
  const shown = toast([h("span", said), reverseButton], 12);
}

async function busy(control, work) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    if (error.name !== "AbortError") toast(failure(error), 12);
  } finally {
    control.ariaBusy = null;
  }
}

/** Shows that `work` is running, and then what it draws, or why it failed. */
export async function load(place, what, signal, work) {
  fill(place, loading(what));
  try {
    const drawn = await work();
    if (!signal.aborted) fill(place, drawn);
  } catch (error) {
    const again = () => load(place, what, signal, work);
    if (!signal.aborted) fill(place, failure(error, again));
  }
}

/** Makes a grid of cards with a button that shows `size` more of them. */
export function pagedGrid(items, size, card) {
  const list = h("ul.grid");
  const showMore = () => {
    list.append(...items.slice(list.children.length, list.children.length + size).map(card));
    more.hidden = list.children.length === items.length;
  };
  const more = button("Show more", showMore);
  showMore();
  return [list, more];
}

/**
 * Shows a form in a modal dialog. It stays open, with the cause, if `submit` fails.
 * Once submitted it can be cancelled only if `cancellable`: `submit` must then heed its signal.
 */
export function dialog(title, body, action, submit, { look = ".primary", cancellable = false } = {}) {
  const [problem, closed] = [h("div"), new AbortController()];
  const go = action && h(`button${look}`, action);
  const cancel = button(action ? "Cancel" : "Close", () => box.close());
  const onsubmit = (event) => {
    event.preventDefault();
    busy(go, async () => {
      cancel.disabled = !cancellable;
      fill(problem);
      try {
        await submit(new FormData(event.target), closed.signal);
        box.close();
      } catch (error) {
        if (closed.signal.aborted) throw error;
        fill(problem, failure(error));
      } finally {
        cancel.disabled = false;
      }
    });
  };
  const oncancel = (event) => cancel.disabled && event.preventDefault();
  const form = h("form.stack", { onsubmit }, h("h2", title), body, problem, h(".row.end", cancel, go));
  const box = h("dialog", { "aria-label": title, oncancel }, form);
  box.addEventListener("close", () => {
    closed.abort();
    box.remove();
  });
  document.body.append(box);
  box.showModal();
  return box;
}

/** Asks a question in a dialog, and resolves to whether the user agreed. */
export const confirmed = (title, text, action) =>
  new Promise((resolve) => dialog(title, h("p", text), action, () => resolve(true)).addEventListener("close", () => resolve(false)));

/** Makes a button that deletes what is at `path`, once the user has agreed to the `consequence`. */
export function removeButton(name, consequence, path, onRemoved) {
  const remove = () => request("DELETE", path).then(onRemoved);
  return button("Remove", () => dialog(`Remove ${name}?`, h("p", consequence), "Remove", remove, { look: ".danger" }));
}

export function go(hash) {
  if (location.hash === hash) dispatchEvent(new Event("hashchange"));
  else location.hash = hash;
}

/** Draws the present view afresh. */
export const reload = () => go(location.hash);
