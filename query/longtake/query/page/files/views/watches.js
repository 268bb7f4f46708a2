// The Watches view: lists, adds and tests watches, and lists their alerts.

import { base64, get, poll, post, request, session } from "../shared/api.js";
import { coverageSummary } from "../shared/coverage.js";
import { fill, h, icon, keep, redraw } from "../shared/dom.js";
import { counted, link, sentence } from "../shared/format.js";
import { streamChoice } from "../shared/scope.js";
import { button, dialog, empty, errorNotice, field, heading, linkButton, load, loading, removeButton, select } from "../shared/widgets.js";
import { alertCard, markSeen } from "./alerts.js";

const KINDS = {
  phrase: ["Phrase", "Exact words, said or written on screen.", "breaking news"],
  description: ["Description", "What the picture shows.", "a crowd in a street"],
  image: ["Image", "Pictures like this one."],
  entity: ["Entity", "A character or object, by its name.", "Ada Okafor"],
  person: ["Person", "Someone who appears or speaks, by their name or id.", "Ada Okafor"],
  question: ["Question", "One that a frame answers with yes or no.", "Is the door open?"],
};
const PAGE = 24;
const watchPath = (id) => `v1/watches/${encodeURIComponent(id)}`;

export function watchesView({ query, signal }) {
  const [watches, alerts, problem] = [h("ul.stack", loading("Loading the watches")), h("ul.grid"), errorNotice()];
  const [noWatch, noAlert, older, trial] = [h("div"), h("div"), h("div"), h(".stack")];
  const noWatchText = session.canEdit ? "No watches yet. Add one to be told when something goes out." : "No watches yet.";
  const noAlertAdvice = "Watches check new footage only. To see what one would have caught, test it.";
  const [chosen, before] = [query.get("watch"), query.get("before")];
  const add = () => addWatch(query, signal, update);
  const test = (watch) =>
    load(trial, "Trying it on past footage", signal, async () =>
      tried(watch, await post("v1/watches/test", { watch: watch.id }, signal), () => fill(trial)),
    );

  async function update() {
    const [listed, raised] = await Promise.all([
      get("v1/watches", {}, signal),
      get("v1/alerts", { limit: PAGE, watch: chosen, before }, signal),
    ]);
    keep(watches, listed.watches, (watch) => row(watch, watch.id === chosen, test, update));
    keep(alerts, raised.alerts, alertCard);
    redraw(noWatch, listed.watches.length, () => !listed.watches.length && h("p.card.pad.muted", noWatchText));
    redraw(noAlert, raised.alerts.length, () => !raised.alerts.length && empty("watches", "No alerts", noAlertAdvice));
    redraw(older, raised.next, () => raised.next && linkButton(link("watches", { watch: chosen, before: raised.next }), "Older alerts"));
    markSeen();
  }

  poll(2, signal, update, problem.show);
  if (query.has("text") && session.canEdit) {
    add();
    history.replaceState(null, "", link("watches"));
  }
  const alertsTitle = h(".row.apart", h("h2", "Alerts"), (chosen || before) && h("a", { href: link("watches") }, "Show all"));
  const sections = [
    h("section.stack", { "aria-label": "Watches" }, watches, noWatch),
    h("section.stack", { "aria-label": "Alerts" }, trial, alertsTitle, noAlert, alerts, older),
  ];
  return [heading("Watches", session.canEdit && button([icon("plus"), "Add a watch"], add, ".primary")), problem, h(".watching", sections)];
}

function row(watch, isChosen, test, changed) {
  const [idle, notes] = [h("span.badge.waiting", "inactive"), h("p.problem")];
  const title = h("a.name", { href: link("watches", { watch: watch.id }) }, watch.name);
  const text = h("p");
  const testButton = button("Test", () => test(watch));
  const element = h(
    "li.card.pad.watch",
    { "aria-current": isChosen && "true" },
    h(".row.apart", title, h(".row", idle, h("span.chip", KINDS[watch.kind][0]))),
    text,
    h("p.muted", watch.streams.join(", ") || "All streams", watch.webhook && ` → ${watch.webhook}`),
    notes,
    h(".row", testButton, session.canEdit && removeButton(watch.name, "It raises no more alerts.", watchPath(watch.id), changed)),
  );
  element.update = (latest) => {
    idle.hidden = latest.active;
    // A person's name may change.
    Object.assign(text, { textContent: latest.text, hidden: !latest.text || latest.text === watch.name });
    redraw(notes, latest.notes, () => latest.notes.map((note) => h("span.remark", sentence(note))));
  };
  return element;
}

function tried(watch, { alerts, more, coverage }, close) {
  const title = h("h2", `${watch.name} would have raised ${more ? "over " : ""}${counted(alerts.length, "alert")}`);
  const cards = h("ul.grid", alerts.slice(0, PAGE * 2).map(alertCard));
  const top = h(".row.apart", title, button("Close", close));
  return h("section.trial.stack", { "aria-label": "Test" }, top, cards, coverageSummary(coverage));
}

function addWatch(query, signal, changed) {
  const what = h("div");
  const draw = () => {
    const [label, hint, placeholder] = KINDS[kind.value];
    const value = what.querySelector("[name=text]")?.value ?? query.get("text");
    const textControl = { name: "text", value, placeholder, autocomplete: "off" };
    const control = kind.value === "image" ? { name: "image", type: "file", accept: "image/*" } : textControl;
    fill(what, field(label, h("input", { required: true, ...control }), hint));
  };
  const guessed = query.get("kind") ?? (/^[^"“]/.test(query.get("text") ?? "") ? "description" : "phrase");
  const kinds = Object.entries(KINDS).map(([value, [label]]) => [value, label]);
  const kind = select({ name: "kind", onchange: draw }, kinds, guessed);
  draw();
  const optional = (name, type) => h("input", { name, type, placeholder: "Optional", autocomplete: "off" });
  const body = [
    h(".row", field("Kind", kind), field("Where", streamChoice(query.get("stream"), signal))),
    what,
    field("Name", optional("name")),
    field("Webhook", optional("webhook", "url"), "Each alert is posted there, signed."),
  ];
  const submit = async (form, cancelled) => {
    const [text, name, webhook] = ["text", "name", "webhook"].map((key) => form.get(key)?.trim() || null);
    const image = form.has("image") ? await base64(form.get("image")) : null;
    const streams = form.getAll("stream").filter(Boolean);
    const { id, secret } = await post("v1/watches", { kind: kind.value, text, image, name, streams, webhook });
    const secretHint = "It is not shown again. Your receiver checks each alert's signature with it.";
    // Aborting the request would not stop the service, so a cancelled watch is deleted instead.
    if (cancelled.aborted) await request("DELETE", watchPath(id));
    else if (secret) dialog("The webhook's secret", field("Copy it now", h("input", { readonly: true, value: secret }), secretHint));
    await changed();
  };
  dialog("Add a watch", body, "Add", submit, { cancellable: true });
}
