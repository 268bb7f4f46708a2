// The Streams view: each stream's state, coverage and actions.

import { picture } from "../player/moments.js";
import { isOnAir, isRunning } from "../player/player.js";
import { frameUrl, get, poll, post, request, session, streamPath } from "../shared/api.js";
import { drawCoverage, extent, remarks } from "../shared/coverage.js";
import { fill, h, icon, keep, redraw } from "../shared/dom.js";
import { clock, streamLink } from "../shared/format.js";
import { button, dialog, empty, errorNotice, heading, loading } from "../shared/widgets.js";
import { addStream } from "./add-stream.js";

const POSTER_SECONDS = 20;

export function streamsView({ signal }) {
  const [list, body, problem] = [h("ul.streams"), h("div", loading("Loading the streams")), errorNotice()];
  const add = () => session.canEdit && button([icon("plus"), "Add a stream"], addStream, ".primary");
  async function update() {
    const { streams } = await get("v1/streams", {}, signal);
    keep(
      list,
      streams,
      (stream) => stream.id,
      (stream) => row(stream, update),
    );
    const advice = session.canEdit
      ? "Add a live feed or a recording. You can search it while it arrives."
      : "Ask whoever runs this service to add one.";
    redraw(body, streams.length > 0, () => (streams.length ? list : empty("streams", "No streams yet", advice, add())));
  }
  addEventListener("streams-changed", () => update().catch(problem.show), { signal });
  poll(1.5, signal, update, problem.show);
  return [heading("Streams", add()), problem, body];
}

export const status = (stream) => [
  h(`span.badge.${isOnAir(stream) ? "live" : stream.state}`, isOnAir(stream) && stream.state === "indexing" ? "live" : stream.state),
  h(
    "span.muted",
    clock(stream.seconds),
    !stream.live && isRunning(stream) && stream.expected_seconds && ` of ${clock(stream.expected_seconds)}`,
  ),
  stream.behind !== null && h("span.muted", `searchable ${Math.round(stream.behind)} s behind`),
];

function row({ name }, changed) {
  const [poster, state, source, coverage, actions, problem] = [
    "a.poster",
    ".row",
    "p.muted.name.source",
    ".coverage",
    ".row.actions",
    "p.problem",
  ].map((selector) => h(selector));
  Object.assign(poster, { href: streamLink(name), tabIndex: -1, ariaHidden: "true" });
  const act = (label, verb) => button(label, () => post(`${streamPath(name)}/${verb}`).then(changed));
  const remove = () =>
    dialog(
      `Remove ${name}?`,
      h("p", "Its clips, index and alerts are deleted for good. Its source is left alone."),
      "Remove",
      () => request("DELETE", streamPath(name)).then(changed),
      { look: ".danger" },
    );
  const element = h(
    "li.card.stream",
    poster,
    h(".about", h(".row", h("a.name", { href: streamLink(name) }, name), state), source, coverage, problem),
    actions,
  );
  element.update = (stream) => {
    const [first, end] = [stream.coverage.recorded[0]?.[0], extent(stream.coverage)];
    const wanted = isOnAir(stream) ? end - 1 : (first + end) / 2;
    const time = end ? Math.max(first + 0.5, Math.floor(wanted / POSTER_SECONDS) * POSTER_SECONDS) : null;
    const isShort = stream.coverage.failed.length + stream.coverage.skipped.length > 0;
    redraw(poster, time, () => picture(time && frameUrl(stream, time, 320, false)));
    fill(state, status(stream));
    fill(source, stream.source).title = stream.source;
    redraw(problem, stream.coverage.remarks, () => remarks(stream.coverage));
    drawCoverage(coverage, stream.coverage, stream);
    redraw(
      actions,
      [stream.state, isShort],
      () =>
        session.canEdit && [
          isRunning(stream)
            ? act("Stop", "stop")
            : (stream.state !== "done" || isShort) && act(stream.state === "stopped" ? "Resume" : "Retry", "retry"),
          button("Remove", remove),
        ],
    );
  };
  return element;
}
