// The Entities view: the gallery of characters and objects, and one entity's appearances.

import { momentCard, picture } from "../player/moments.js";
import { get, post, session, streamPath, uncached } from "../shared/api.js";
import { coverageSummary } from "../shared/coverage.js";
import { fill, h } from "../shared/dom.js";
import { clock, counted, length, link, span } from "../shared/format.js";
import { button, dialog, empty, field, go, heading, load, scopeFields, scopeOf, submitTo, toast } from "../shared/widgets.js";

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
    if (chosen)
      return details(
        chosen,
        entities.filter((entity) => entity !== chosen),
        range,
      );
    if (!total)
      return [
        empty("entities", "Nobody has been seen here", "Characters and objects come with the scenes' captions."),
        coverageSummary(coverage),
      ];
    const more = link("entities", { ...Object.fromEntries(query), k: count * 2 });
    return [
      id && h(".notice", "That entity is not in this stream and range. Widen them, or pick another."),
      not_carried.map((edit) =>
        h(
          ".notice",
          `In ${edit.stream}, ${edit.name ? `the name ${edit.name}` : "a merge"} is not applied: the stream was captioned again, and no new entity is surely that one.`,
        ),
      ),
      coverageSummary(coverage),
      h(
        "ul.grid.gallery",
        entities.map((entity) => card(entity, range)),
      ),
      total > entities.length && h("a.button", { href: more }, `Show more of ${total.toLocaleString()}`),
    ];
  });
  return [
    heading(
      "Entities",
      form,
      stream &&
        session.canEdit &&
        button(
          "Undo the last edit",
          once(() => undo(stream)),
        ),
    ),
    place,
  ];
}

const card = (entity, range) =>
  h(
    "li",
    h(
      "a.card",
      { href: link("entities", { stream: entity.stream, entity: entity.id, ...range }) },
      portrait(entity),
      h("span.body", h("span.name", entity.name), h("span.muted", counted(entity.scenes, "scene")), h("span.muted.name", entity.stream)),
    ),
  );

/** Ignores the second click of a double click, which may land on a button that has just moved there. */
const once = (act) => (event) => event.detail < 2 && act();

/** Takes back the edit with this number, or else the stream's latest. */
async function undo(stream, number) {
  const { action, entity, name, into } = await post(`${streamPath(stream)}/entities/undo`, { edit: number });
  const body = action === "rename" ? { name } : { into };
  offer(action === "rename" ? `The name ${name} is taken back.` : "The merge is undone.", "Redo", () =>
    edit({ stream, id: entity }, action, body),
  );
}

async function edit({ stream, id }, action, body) {
  const made = await post(`${streamPath(stream)}/entities/${action}`, { entity: id, ...body });
  offer(action === "rename" ? `Renamed to ${made.name}.` : "Merged.", "Undo", () => undo(stream, made.edit));
}

/** Shows a toast that says what changed, with a button that reverses it once. */
function offer(said, label, reverse) {
  const shown = toast(
    [
      h("span", said),
      button(
        label,
        once(() => {
          shown.remove();
          return reverse();
        }),
      ),
    ],
    12,
  );
  go(location.hash);
}

function details(entity, others, range) {
  const { stream, appearances } = entity;
  const rename = () =>
    dialog(
      `Rename ${entity.name}`,
      field(
        "Name",
        h("input", { name: "name", value: entity.name, required: true, autocomplete: "off", onfocus: (event) => event.target.select() }),
      ),
      "Rename",
      (form) => edit(entity, "rename", { name: form.get("name") }),
    );
  const list = h("ul.grid");
  const showMore = () => {
    const next = appearances.slice(list.children.length, list.children.length + PAGE);
    list.append(
      ...next.map(([start, end]) =>
        momentCard({ stream, time: start, shown: (start + end) / 2 }, entity.name, h("span.mono", span(start, end))),
      ),
    );
    more.hidden = list.children.length === appearances.length;
  };
  const more = button("Show more", showMore);
  showMore();
  return [
    h(
      "section.card.entity",
      portrait(entity),
      h(
        ".stack",
        h("h2.title", entity.name),
        h(
          "p.muted",
          `${entity.kind === "character" ? "A character" : "An object"} in ${counted(entity.scenes, "scene")} of ${stream}, for ${clock(length(appearances))} in all.`,
        ),
        h(
          ".row.wrap",
          session.canEdit && [
            button("Rename", rename, ".primary"),
            others.length > 0 && button("Merge into…", () => merge(entity, others)),
            h("a.button", { href: link("watches", { kind: "entity", text: entity.name, stream }) }, "Watch for it"),
          ],
          h("a.button", { href: link("entities", { stream, ...range }) }, "All entities"),
        ),
      ),
    ),
    h("h2", "Appearances"),
    list,
    more,
  ];
}

function merge(entity, others) {
  const choices = h(".choices", { role: "radiogroup", "aria-label": "The entity that stays" });
  const show = (text) =>
    fill(
      choices,
      others
        .filter((other) => other.name.toLowerCase().includes(text.toLowerCase()))
        .slice(0, PAGE)
        .map((other) =>
          h(
            "label.card",
            h("input", { type: "radio", name: "into", value: other.id, required: true }),
            portrait(other),
            h("span.name", other.name),
          ),
        ),
    );
  show("");
  const filter = h("input", {
    type: "search",
    placeholder: "Filter by name",
    "aria-label": "Filter by name",
    oninput: () => show(filter.value),
  });
  dialog(`Merge ${entity.name} into…`, [filter, choices], "Merge", async (form) => {
    if (!form.has("into")) throw new Error("pick the entity that stays");
    await edit(entity, "merge", { into: form.get("into") });
  });
}
