// The transcript: the speech or the scenes near the playhead, a few minutes at a time.

import { poll } from "../shared/api.js";
import { extent } from "../shared/coverage.js";
import { fill, h } from "../shared/dom.js";
import { span } from "../shared/format.js";
import { button, errorNotice, loading } from "../shared/widgets.js";
import { isRunning } from "./player.js";
import { sceneList } from "./scenes.js";
import { speechList } from "./speech.js";

const BLOCK_SECONDS = 60;
const [BLOCKS_BEFORE, BLOCKS_AFTER, BLOCKS_PER_STEP] = [1, 4, 3];
const REFRESH_SECONDS = 3;
// A finished stream's speakers may still be named, and its lines corrected.
const IDLE_REFRESH_SECONDS = 15;
const READING_SECONDS = 5;
// A seek to a word may land a moment before it.
const SEEK_ERROR_SECONDS = 0.02;
const HINT = "Click a word to play it, or select words to mark them.";

/** `actions` has `seek(time)`, `play(time)`, `mark(start, end)` and `exportMarked()`. */
export function transcript(name, now, stream, actions, signal) {
  const speech = speechList(name, stream, { ...actions, reload: () => load(block) }, signal);
  const scenes = sceneList(name, actions.seek, stream, signal);
  const [problem, notice, body, footer] = [errorNotice(), h("div", loading("Loading the transcript")), h(".listed"), h(".row.foot")];
  let [shown, chosen, block, current] = [null, null, null, null];
  let [loadedAt, wasGrowing, touchedAt, lastTime, isAway] = [0, true, -Infinity, now(), false];
  let loads = Promise.resolve();
  const seconds = () => performance.now() / 1000;
  const touch = () => (touchedAt = seconds());
  const isReading = () => isAway || speech.isEditing() || seconds() - touchedAt < READING_SECONDS;
  for (const event of ["wheel", "touchmove", "focusin", "keydown", "pointerdown"]) body.addEventListener(event, touch, { passive: true });

  const tab = (label, view) => {
    const choose = () => {
      chosen = view;
      return load(block);
    };
    return Object.assign(button(label, choose), { view });
  };
  const tabs = [tab("Speech", speech), tab("Scenes", scenes)];
  const step = (label, blocks) =>
    button(label, async () => {
      isAway = true;
      const edge = blocks < 0 ? shown.list.firstChild : shown.list.lastChild;
      await load(Math.max(0, block + blocks));
      if (edge?.isConnected) shown.list.scrollTop = edge.offsetTop - shown.list.clientHeight / 2;
    });
  const [earlier, later] = [step("Earlier", -BLOCKS_PER_STEP), step("Later", BLOCKS_PER_STEP)];
  const back = button("Follow", () => {
    [isAway, touchedAt, current] = [false, -Infinity, clear(current)];
    return load(blockNow());
  });
  const blockNow = () => Math.floor(now() / BLOCK_SECONDS);
  const clear = (line) => line?.removeAttribute("aria-current");

  /** Loads run one after another, so that a slow reply never replaces a newer one. */
  function load(wanted) {
    const loaded = loads.then(() => loadBlock(wanted ?? blockNow()));
    loads = Promise.allSettled([loaded]);
    return loaded;
  }

  async function loadBlock(wanted) {
    const growing = isRunning(stream());
    const range = { since: Math.max(0, wanted - BLOCKS_BEFORE) * BLOCK_SECONDS, until: (wanted + BLOCKS_AFTER) * BLOCK_SECONDS };
    if (chosen !== scenes) await speech.load(range);
    // Until the user chooses, the scenes are shown only while no speech has been found.
    if (speech.list.children.length) chosen ??= speech;
    const view = chosen ?? scenes;
    if (view === scenes) await scenes.load(range);
    [block, loadedAt, wasGrowing] = [wanted, seconds(), growing];
    if (view !== shown) [shown, current] = [view, clear(current)];
    if (body.firstChild !== view.list) fill(body, view.list);
    for (const each of tabs) each.ariaPressed = String(each.view === view);
    [earlier.disabled, later.disabled] = [!range.since, range.until >= extent(stream().coverage)];
    [back.hidden, hint.hidden] = [!isAway, view !== speech];
    fill(notice, !view.list.children.length && h("p.muted.pad", view.whyEmpty()));
    tick();
  }

  async function update() {
    const wanted = block !== null && isReading() ? block : blockNow();
    const isGrowing = wasGrowing || isRunning(stream());
    const refresh = isGrowing ? REFRESH_SECONDS : shown === speech ? IDLE_REFRESH_SECONDS : Infinity;
    if (wanted !== block || seconds() - loadedAt > refresh) await load(wanted);
  }

  function tick() {
    const time = now() + SEEK_ERROR_SECONDS;
    // After a seek that was not made in the list, it follows the playhead again.
    if (Math.abs(time - lastTime) > READING_SECONDS && !body.contains(document.activeElement)) {
      [isAway, touchedAt, back.hidden] = [false, -Infinity, true];
    }
    lastTime = time;
    if (!shown) return;
    const { list } = shown;
    const isLoaded = time < (block + BLOCKS_AFTER) * BLOCK_SECONDS;
    const reached = isLoaded ? [...list.children].findLast((item) => item.start <= time) : undefined;
    shown.tick?.(reached, time);
    if (reached === current) return;
    clear(current);
    current = reached;
    current?.setAttribute("aria-current", "true");
    if (current && !isReading()) list.scrollTop = current.offsetTop - list.clientHeight / 4;
  }

  const hint = h("span.muted", { hidden: true }, HINT);

  function setMarks(range) {
    speech.showMarks(range);
    if ((range.from ?? range.until) === undefined) return fill(footer, hint);
    const marked = h("span", { role: "status" }, `Marked ${span(range.from ?? 0, range.until ?? extent(stream().coverage))}`);
    const unmark = () => actions.mark();
    fill(footer, marked, button("Export marked", actions.exportMarked), button("Clear", unmark));
  }

  setMarks({});
  back.hidden = true;
  poll(0.3, signal, update, problem.show);
  const top = h(".row.top", h("h2", "Transcript"), tabs);
  const parts = [top, problem, notice, body, h(".row.foot", earlier, later, back), footer];
  return { element: h("section.card.transcript", { "aria-label": "Transcript" }, parts), tick, setMarks, speakers: speech.speakers };
}
