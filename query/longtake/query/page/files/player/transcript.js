// The transcript: speech, text and captions of the scenes near the playhead, a few minutes at a time.

import { get, poll, streamPath } from "../shared/api.js";
import { fill, h, keep, redraw } from "../shared/dom.js";
import { clock, link } from "../shared/format.js";
import { errorNotice, loading } from "../shared/widgets.js";
import { isRunning } from "./player.js";

const BLOCK_SECONDS = 60;
const REFRESH_SECONDS = 3;
const READING_SECONDS = 5;

const around = ({ start }) => (start > 3600 ? { from: clock(start - 3600), until: clock(start + 3600) } : { until: "2:00:00" });

export function transcript(name, now, seek, stream, signal) {
  const [list, problem, notice] = [h("ol.lines"), errorNotice(), h("div", loading("Loading the transcript"))];
  let [block, loadedAt, wasGrowing, touchedAt, current] = [null, 0, true, -Infinity, null];
  const seconds = () => performance.now() / 1000;
  for (const event of ["wheel", "touchmove", "focusin"]) list.addEventListener(event, () => (touchedAt = seconds()), { passive: true });

  async function update() {
    const wanted = Math.floor(now() / BLOCK_SECONDS);
    const growing = isRunning(stream());
    if (wanted === block && !((growing || wasGrowing) && seconds() - loadedAt > REFRESH_SECONDS)) return;
    const range = { since: Math.max(0, wanted - 1) * BLOCK_SECONDS, until: (wanted + 4) * BLOCK_SECONDS };
    const { scenes } = await get(`${streamPath(name)}/scenes`, range, signal);
    [block, loadedAt, wasGrowing] = [wanted, seconds(), growing];
    keep(list, scenes, line);
    const whyEmpty = growing ? "Scenes appear here as they are indexed." : "No scene is indexed near here. Move to another time.";
    fill(notice, !scenes.length && h("p.muted.pad", whyEmpty));
    tick();
  }

  function line(first) {
    const element = Object.assign(h("li"), { start: first.start });
    element.update = (scene) => redraw(element, [scene, wasGrowing], () => drawScene(scene));
    return element;
  }

  function drawScene(scene) {
    const { start, speech, text, caption, entities } = scene;
    const noCaption = speech || text ? "" : wasGrowing && stream().captions ? "No caption yet" : "No caption";
    const words = [speech && h("p.speech", speech), text && h("p.written", text), h("p.muted", caption ?? noCaption)];
    const chip = (entity) => h("a.chip", { href: link("entities", { stream: name, entity: entity.id, ...around(scene) }) }, entity.name);
    const time = h("button.at", { type: "button", "aria-label": `Go to ${clock(start)}`, onclick: () => seek(start) }, clock(start));
    return [time, h("div", words, h(".chips", entities.map(chip)))];
  }

  function tick() {
    const reached = [...list.children].findLast((item) => item.start <= now());
    if (reached === current) return;
    current?.removeAttribute("aria-current");
    current = reached;
    current?.setAttribute("aria-current", "true");
    if (current && seconds() - touchedAt > READING_SECONDS) list.scrollTop = current.offsetTop - list.clientHeight / 4;
  }

  poll(0.3, signal, update, problem.show);
  return { element: h("section.card.transcript", { "aria-label": "Transcript" }, h("h2", "Transcript"), problem, notice, list), tick };
}
