// The Entities view: the gallery of characters and objects, and one entity's appearances.

import { momentCard, picture } from "../player/moments.js";
import { get, post, session, streamPath, uncached } from "../shared/api.js";
import { coverageSummary } from "../shared/coverage.js";
import { fill, h } from "../shared/dom.js";
import { clock, counted, length, link, span } from "../shared/format.js";
import { scopeFields, scopeOf, submitTo } from "../shared/scope.js";
import {
  button,
  dialog,
  empty,
  field,
  heading,
  linkButton,
  load,
  onceButton,
  pagedGrid,
  reload,
  reversibleToast,
  textInput,
} from "../shared/widgets.js";

const PAGE = 48;
// Listing reads every caption in its range, so the default range is short.
const RECENT = "-2h";
const portrait = (entity) => picture(uncached(entity.picture.slice(1)));

export function entitiesView({ query, signal }) {
  const [place, stream, id] = [h(".stack"), query.get("stream"), query.get("entity")];
  // A link leaves out what is empty, so `ranged` tells a range that was cleared from one never chosen.
  if (!["from", "until", "ranged"].some((name) => query.has(name))) query.set("from", RECENT);
  const range = { from: query.get("from"), until: query.get("until"), ranged: query.get("ranged") };
  const count = Number(query.get("k")) || (id ? 1000 : PAGE);
  const form = h(
    "form.row.wrap",
    { onsubmit: submitTo("entities"), onchange: () => form.requestSubmit() },
    scopeFields(query, signal),
    h("input", { type: "hidden", name: "ranged", value: "1" }),
    id && h("input", { type: "hidden", name: "entity", value: id }),
  );
  load(place, "Loading the entities", signal, async () => {
    const { entities, total, not_carried, coverage } = await get("v1/entities", { k: count, ...scopeOf(query) }, signal);
    const chosen = entities.find((entity) => entity.stream === stream && (entity.id === id || entity.merged.includes(id)));
    if (chosen) return details(chosen, entities, range);
    const advice = "Characters and objects come with the scenes' captions.";
    if (!total) return [empty("entities", "Nobody has been seen here", advice), coverageSummary(coverage)];
    const cards = entities.map((entity) => card(entity, range));
    const more = link("entities", { ...Object.fromEntries(query), k: count * 2 });
    return [
      id && h(".notice", "That entity is not in this stream and range. Widen them, or pick another."),
      not_carried.map(lostEditNotice),
      coverageSummary(coverage),
      h("ul.grid.gallery", cards),
      total > entities.length && linkButton(more, `Show more of ${total.toLocaleString()}`),
    ];
  });
  const undoButton = stream && session.canEdit && onceButton("Undo the last edit", () => undo(stream));
  const about = [
    "Characters and objects in one stream's captions. ",
    h("a", { href: link("people") }, "People"),
    " are known by face and voice.",
  ];
  return [heading("Entities", form, undoButton), h("p.muted.lead", about), place];
}

function lostEditNotice({ stream, name }) {
  const what = name ? `the name ${name}` : "a merge";
  return h(".notice", `In ${stream}, ${what} is not applied: the stream was captioned again, and no new entity is surely that one.`);
}

function card(entity, range) {
  const { stream, id, name, scenes } = entity;
  const body = h("span.body", h("span.name", name), h("span.muted", counted(scenes, "scene")), h("span.muted.name", stream));
  return h("li", h("a.card", { href: link("entities", { stream, entity: id, ...range }) }, portrait(entity), body));
}

/** Takes back the edit with this number, or else the stream's latest. */
async function undo(stream, number) {
  const { action, entity, name, into } = await post(`${streamPath(stream)}/entities/undo`, { edit: number });
  const body = action === "rename" ? { name } : { into };
  const said = action === "rename" ? `The name ${name} is taken back.` : "The merge is undone.";
  offer(said, "Redo", () => edit({ stream, id: entity }, action, body));
}

async function edit({ stream, id }, action, body) {
  const made = await post(`${streamPath(stream)}/entities/${action}`, { entity: id, ...body });
  offer(action === "rename" ? `Renamed to ${made.name}.` : "Merged.", "Undo", () => undo(stream, made.edit));
}

function offer(said, label, reverse) {
  reversibleToast(said, label, reverse);
  reload();
}

function details(entity, entities, range) {
  const { stream, name, appearances } = entity;
  const others = entities.filter((other) => other !== entity);
  const kind = entity.kind === "character" ? "A character" : "An object";
  const about = `${kind} in ${counted(entity.scenes, "scene")} of ${stream}, for ${clock(length(appearances))} in all.`;
  const editing = session.canEdit && [
    button("Rename", () => rename(entity), ".primary"),
    others.length > 0 && button("Merge into…", () => merge(entity, others)),
    linkButton(link("watches", { kind: "entity", text: name, stream }), "Watch for it"),
  ];
  const actions = h(".row.wrap", editing, linkButton(link("entities", { stream, ...range }), "All entities"));
  const appearance = ([start, end]) =>
    momentCard({ stream, time: start, shown: (start + end) / 2 }, name, h("span.mono", span(start, end)));
  return [
    h("section.card.entity", portrait(entity), h(".stack", h("h2.title", name), h("p.muted", about), actions)),
    h("h2", "Appearances"),
    pagedGrid(appearances, PAGE, appearance),
  ];
}

function rename(entity) {
  const input = textInput("name", { value: entity.name, required: true, onfocus: () => input.select() });
  dialog(`Rename ${entity.name}`, field("Name", input), "Rename", (form) => edit(entity, "rename", { name: form.get("name") }));
}

function merge(entity, others) {
  const choices = h(".choices", { role: "radiogroup", "aria-label": "The entity that stays" });
  const radio = (value) => h("input", { type: "radio", name: "into", value, required: true });
  const choice = (other) => h("label.card", radio(other.id), portrait(other), h("span.name", other.name));
  const matches = (other) => other.name.toLowerCase().includes(filter.value.toLowerCase());
  const show = () => fill(choices, others.filter(matches).slice(0, PAGE).map(choice));
  const filter = h("input", { type: "search", placeholder: "Filter by name", "aria-label": "Filter by name", oninput: show });
  show();
  dialog(`Merge ${entity.name} into…`, [filter, choices], "Merge", async (form) => {
    if (!form.has("into")) throw new Error("pick the entity that stays");
    await edit(entity, "merge", { into: form.get("into") });
  });
}
