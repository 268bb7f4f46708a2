// The outline: the programmes and chapters of the hour being played, with what each one quotes.

import { h, redraw } from "../shared/dom.js";
import { clock } from "../shared/format.js";

const SOURCES = { speech: "Said", text: "On screen", caption: "Described" };

export const chaptersOf = (programme, chapters) => chapters.filter(({ start }) => programme.start <= start && start < programme.end);

/** A spoken title is a quotation, and is shown as one. */
export const titleOf = ({ title, title_from }) => (title_from?.source === "speech" ? `“${title}”` : title);

export function outline(now, seek) {
  const list = h("div");
  const element = h("section.card.outline", { "aria-label": "Outline", hidden: true }, h("h2", "Outline"), list);
  const at = (time, label) => h("button.at", { type: "button", "aria-label": label, onclick: () => seek(time) }, clock(time));
  const excerpt = ({ start, text, source }) =>
    h("p.excerpt", at(start, `Go to the words at ${clock(start)}`), h("span.muted", source === "speech" ? `“${text}”` : text));

  function drawChapter(chapter) {
    const { start, end, text, method, title_from: from, excerpts } = chapter;
    const body =
      method === "written" ? h("p.muted", text) : excerpts.filter((each) => each.text.replace(/\.$/, "") !== chapter.title).map(excerpt);
    const title = h("p", h("strong", titleOf(chapter)), from && h("small.muted", SOURCES[from.source]));
    return Object.assign(h("li", at(start, `Go to the chapter at ${clock(start)}`), h("div", title, body)), { start, end });
  }

  function tick() {
    for (const item of list.querySelectorAll("li")) item.ariaCurrent = item.start <= now() && now() < item.end ? "true" : null;
  }

  function setSummary({ programmes, chapters }) {
    const drawProgramme = (programme) => {
      const { start, end, kind, title } = programme;
      const name = kind === "advert" ? "Adverts" : (title ?? "Programme");
      const heading =
        (title || kind === "advert" || programmes.length > 1) && h("h3", name, h("small.muted", `${clock(start)}–${clock(end)}`));
      return [heading, h("ol.lines", chaptersOf(programme, chapters).map(drawChapter))];
    };
    redraw(list, [programmes, chapters], () => programmes.map(drawProgramme));
    element.hidden = !chapters.length;
    tick();
  }

  return { element, tick, setSummary };
}
