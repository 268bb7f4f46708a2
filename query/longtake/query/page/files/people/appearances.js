// A person's shots and turns of speech, which can be played, and selected to take them off that person.

import { openPreview } from "../player/moments.js";
import { session } from "../shared/api.js";
import { fill, h, icon } from "../shared/dom.js";
import { span } from "../shared/format.js";
import { itemsOf, pagedList } from "../shared/paging.js";
import { button, onceButton, reload } from "../shared/widgets.js";
import { giveAway, splitOff } from "./dialogs.js";
import { edit } from "./edits.js";
import { called, portrait } from "./labels.js";

const SHOWN = 24;

/** Plays an appearance or a line, and pauses at its end, where someone else may begin. */
export const play = ({ stream, start, end }, note, from) => openPreview({ stream, time: start, pause_at: end }, note, from);

/** Yields a person's appearances by face or by voice, reading `k` at a time. */
export const appearancesOf = (person, by, scope, k, signal) =>
  itemsOf("v1/people/appearances", "appearances", { person: person.id, by, k, ...scope }, signal);

/** Returns the functions that draw the two grids, and the bar that acts on what is selected in them. */
export function appearanceGrids(person, scope, signal) {
  const [selected, count] = [new Map(), h("b", { role: "status" })];
  const chosen = () => [...selected.values()];
  const update = () => {
    fill(count, `${selected.size} selected`);
    selectionBar.hidden = !selected.size;
  };
  const clear = () => {
    for (const box of selected.keys()) box.checked = false;
    selected.clear();
    update();
  };
  const selectionBar = h(
    ".card.row.wrap.selection",
    { hidden: true },
    count,
    button("Split off…", () => splitOff(person, chosen()), ".primary"),
    button("Give to…", () => giveAway(person, chosen())),
    onceButton("Not this person", () => edit("reject", { person: person.id, appearances: chosen() }).then(reload)),
    button("Clear", clear),
  );

  function card(appearance) {
    const { stream, start, end, by } = appearance;
    const onchange = ({ target }) => {
      if (target.checked) selected.set(target, appearance);
      else selected.delete(target);
      update();
    };
    const box = h("input", { type: "checkbox", onchange, "aria-label": `Select the ${by} in ${stream} at ${span(start, end)}` });
    const onclick = (event) => play(appearance, called(person), event.currentTarget);
    const body = h("span.body", h("span.name", { title: stream }, stream), h("span.mono.muted", span(start, end)));
    const playable = h("button.card.moment", { type: "button", onclick }, portrait(appearance, h("span.go", icon("play"))), body);
    return h("li", playable, session.canEdit && h("label.select", box));
  }

  const grid = (by) => () => pagedList(h(`ul.grid.appearances.by-${by}`), appearancesOf(person, by, scope, SHOWN * 4, signal), SHOWN, card);
  return { faces: grid("face"), voices: grid("voice"), selectionBar };
}
