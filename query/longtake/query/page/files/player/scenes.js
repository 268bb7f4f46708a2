// The transcript's list of scenes, with their text on screen, captions and entities.

import { get, streamPath } from "../shared/api.js";
import { h, keep, redraw } from "../shared/dom.js";
import { clock, link } from "../shared/format.js";
import { isRunning } from "./player.js";

const around = ({ start }) => (start > 3600 ? { from: clock(start - 3600), until: clock(start + 3600) } : { until: "2:00:00" });

export function sceneList(name, seek, stream, signal) {
  const list = h("ol.lines");

  function row(first) {
    const element = Object.assign(h("li"), { start: first.start });
    element.update = (scene) => redraw(element, [scene, isRunning(stream())], () => draw(scene));
    return element;
  }

  function draw(scene) {
    const { start, speech, text, caption, entities } = scene;
    const noCaption = speech || text ? "" : isRunning(stream()) && stream().captions ? "No caption yet" : "No caption";
    const words = [speech && h("p.speech", speech), text && h("p.written", text), h("p.muted", caption ?? noCaption)];
    const chip = (entity) => h("a.chip", { href: link("entities", { stream: name, entity: entity.id, ...around(scene) }) }, entity.name);
    const time = h("button.at", { type: "button", "aria-label": `Go to ${clock(start)}`, onclick: () => seek(start) }, clock(start));
    return [time, h("div", words, h(".chips", entities.map(chip)))];
  }

  return {
    list,
    load: async (range) => keep(list, (await get(`${streamPath(name)}/scenes`, range, signal)).scenes, row),
    whyEmpty: () =>
      isRunning(stream()) ? "Scenes appear here as they are indexed." : "No scene is indexed near here. Move to another time.",
  };
}
