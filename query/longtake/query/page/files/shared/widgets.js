// Buttons, fields, dialogs and notices that all views share.

import { get } from "./api.js";
import { fill, h, icon, redraw } from "./dom.js";
import { asTyped, sentence, zoned } from "./format.js";

export const button = (label, onclick, look = "") =>
  h(`button${look}`, { type: "button", onclick: (event) => busy(event.currentTarget, () => onclick(event)) }, label);

export const iconButton = (name, label, onclick) =>
  h("button.icon", { type: "button", "aria-label": label, title: label, onclick }, icon(name));

export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));

export const tick = (label, attributes) => h("label.tick", h("input", { type: "checkbox", ...attributes }), h("span", label));

export const select = (attributes, choices, chosen) =>
  h(
    "select",
    attributes,
    choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );

export const heading = (title, ...actions) => h(".heading", h("h1", title), h(".row", actions));

export const loading = (what) => h(".state.loading", { role: "status" }, h(".spinner"), h("p", what));

export const empty = (name, title, advice, action) => h(".state", icon(name), h("h2", title), h("p", advice), action);

export const failure = (error, again) =>
  h(".notice.bad", { role: "alert" }, h("span", sentence(error.message)), again && button("Try again", again));

/** Makes an element whose `show` displays the latest error, or clears it when given null. */
export function errorNotice() {
  const place = h(".trouble");
  place.show = (error) => redraw(place, error?.message ?? null, () => error && failure(error));
  return place;
}

export function toast(content, seconds = 6) {
  const shown = h(
    ".toast",
    content,
    iconButton("close", "Dismiss", () => shown.remove()),
  );
  const toasts = document.getElementById("toasts");
  toasts.append(shown);
  if (toasts.children.length > 3) toasts.firstChild.remove();
  setTimeout(() => shown.remove(), seconds * 1000);
  return shown;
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
    if (!signal.aborted)
      fill(
        place,
        failure(error, () => load(place, what, signal, work)),
      );
  }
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
  const box = h(
    "dialog",
    {
      "aria-label": title,
      oncancel,
      onclose: () => {
        closed.abort();
        box.remove();
      },
    },
    h("form.stack", { onsubmit }, h("h2", title), body, problem, h(".row.end", cancel, go)),
  );
  document.body.append(box);
  box.showModal();
  return box;
}

/** Asks a question in a dialog, and resolves to whether the user agreed. */
export const confirmed = (title, text, action) =>
  new Promise((resolve) => dialog(title, h("p", text), action, () => resolve(true)).addEventListener("close", () => resolve(false)));

export function streamChoice(chosen, signal) {
  const options = (names) => [["", "All streams"], ...names.map((name) => [name, name])];
  const choice = select({ name: "stream", "aria-label": "Stream" }, options(chosen ? [chosen] : []), chosen);
  get("v1/streams", {}, signal).then(
    ({ streams }) => {
      const others = streams.map((stream) => stream.name).filter((name) => name !== chosen);
      choice.append(...others.map((name) => h("option", { value: name }, name)));
    },
    (error) => signal.aborted || toast(failure(error)),
  );
  return choice;
}

export const scopeFields = (query, signal) => [
  streamChoice(query.get("stream"), signal),
  h("input.time", { name: "from", value: asTyped(query.get("from")), placeholder: "From, as 1:30", "aria-label": "From" }),
  h("input.time", { name: "until", value: asTyped(query.get("until")), placeholder: "Until", "aria-label": "Until" }),
];

export const scopeOf = (query) => ({ streams: query.getAll("stream"), since: zoned(query.get("from")), until: zoned(query.get("until")) });

/** Makes a submit handler that puts a form's values in the URL. That redraws the view, and can be shared. */
export const submitTo = (view) => (event) => {
  event.preventDefault();
  const given = [...new FormData(event.target)].filter(([, value]) => typeof value === "string" && value.trim());
  const shareable = given.map(([name, value]) => [name, name === "from" || name === "until" ? zoned(value) : value]);
  go(`#/${view}?${new URLSearchParams(shareable)}`);
};

export function go(hash) {
  if (location.hash === hash) dispatchEvent(new Event("hashchange"));
  else location.hash = hash;
}
