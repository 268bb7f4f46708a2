// Polls for new alerts, and shows them as toasts in whichever view is open.

import { momentCard, openPreview, picture } from "../player/moments.js";
import { get, poll, uncached } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { clock, wallClock } from "../shared/format.js";
import { toast } from "../shared/widgets.js";

export const unseen = h("span.count", { hidden: true });

export function alertCard(alert) {
  const title = h("span.row.apart.raised", h("span.name", alert.watch_name), h("span.muted.name", alert.stream));
  const when = alert.wall_clock && h("span.muted", wallClock(alert.wall_clock));
  return momentCard(alert, alert.evidence, title, h("span.words", alert.evidence), when);
}

function announce(alert) {
  const thumbnail = picture(alert.picture && uncached(alert.picture.slice(1)));
  const body = h("span.body", h("b.name", alert.watch_name), h("span.muted.name", `${alert.stream} at ${clock(alert.time)}`));
  toast(h("button.alerted", { type: "button", onclick: () => openPreview(alert, alert.evidence) }, thumbnail, body), 15);
}

function count(number) {
  Object.assign(unseen, { number, textContent: number > 99 ? "99+" : number, hidden: !number });
}

export const markSeen = () => count(0);

export function announceAlerts(signal) {
  let known = null;
  // Alerts older than this are not new: they only moved onto the first page when others were removed.
  let horizon = 0;
  const update = async () => {
    const { alerts, next } = await get("v1/alerts", { limit: 20 }, signal);
    const fresh = known ? alerts.filter((alert) => !known.has(alert.id) && Date.parse(alert.raised) > horizon) : [];
    known = new Set(alerts.map((alert) => alert.id));
    if (next && alerts.length) horizon = Math.max(horizon, Date.parse(alerts.at(-1).raised));
    count((unseen.number ?? 0) + fresh.length);
    for (const alert of fresh.slice(0, 3).reverse()) announce(alert);
  };
  // Show when polling fails, or the user would think that there are no alerts.
  poll(2, signal, update, (error) => document.body.classList.toggle("offline", Boolean(error)));
}
