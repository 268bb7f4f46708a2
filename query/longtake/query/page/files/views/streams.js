// The Streams view: each stream's state, coverage and actions.

import { picture } from "../player/moments.js";
import { isOnAir, isRunning } from "../player/player.js";
import { frameUrl, get, poll, post, session, streamPath } from "../shared/api.js";
import { drawCoverage, extent, remarks } from "../shared/coverage.js";
import { fill, h, icon, keep, listen, redraw } from "../shared/dom.js";
import { clock, streamLink } from "../shared/format.js";
import { button, empty, errorNotice, heading, loading, removeButton } from "../shared/widgets.js";
import { addStream } from "./add-stream.js";

const POSTER_SECONDS = 20;

export function streamsView({ signal }) {
  const [list, body, problem] = [h("ul.streams"), h("div", loading("Loading the streams")), errorNotice()];
  const add = () => session.canEdit && button([icon("plus"), "Add a stream"], addStream, ".primary");
  async function update() {
    const { streams } = await get("v1/streams", {}, signal);
    keep(list, streams, (stream) => row(stream, update));
    const advice = session.canEdit
      ? "Add a live feed or a recording. You can search it while it arrives."
      : "Ask whoever runs this service to add one.";
    redraw(body, streams.length > 0, () => (streams.length ? list : empty("streams", "No streams yet", advice, add())));
  }
  listen(signal, "streams-changed", () => update().catch(problem.show));
  poll(1.5, signal, update, problem.show);
  return [heading("Streams", add()), problem, body];
}

export function status(stream) {
  const { state, live, seconds, expected_seconds, behind } = stream;
  return [
    h(`span.badge.${isOnAir(stream) ? "live" : state}`, isOnAir(stream) && state === "indexing" ? "live" : state),
    h(
      "span.muted",
      clock(seconds),
      live && " recorded",
      !live && isRunning(stream) && expected_seconds && ` of ${clock(expected_seconds)}`,
    ),
    behind !== null && h("span.muted", `searchable ${Math.round(behind)} s behind`),
  ];
}

function row({ name }, changed) {
  const poster = h("a.poster", { href: streamLink(name), tabindex: -1, "aria-hidden": "true" });
  const [state, source, coverage, problem] = [h(".row"), h("p.muted.name.source"), h(".coverage"), h("p.problem")];
  const about = h(".about", h(".row", h("a.name", { href: streamLink(name) }, name), state), source, coverage, problem);
  const actions = h(".row.actions");
  const element = h("li.card.stream", poster, about, actions);
  const act = (label, verb) => button(label, () => post(`${streamPath(name)}/${verb}`).then(changed));
  const buttons = (stream, isShort) => [
    isRunning(stream)
      ? act("Stop", "stop")
      : (stream.state !== "done" || isShort) && act(stream.state === "stopped" ? "Resume" : "Retry", "retry"),
    removeButton(name, "Its clips, index and alerts are deleted for good. Its source is left alone.", streamPath(name), changed),
  ];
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
    redraw(actions, [stream.state, isShort], () => session.canEdit && buttons(stream, isShort));
  };
  return element;
}
