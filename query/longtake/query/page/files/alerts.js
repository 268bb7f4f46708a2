// Tells of new alerts, in whichever view is open.

import { get, poll, uncached } from "./api.js";
import { h } from "./dom.js";
import { clock, wallClock } from "./format.js";
import { momentCard, openPreview, picture } from "./moments.js";
import { toast } from "./widgets.js";

export const unseen = h("span.count", { hidden: true });

export const alertCard = (alert) =>
  momentCard(alert, alert.evidence,
    h("span.row.apart.raised", h("span.name", alert.watch_name), h("span.muted.name", alert.stream)),
    h("span.words", alert.evidence),
    alert.wall_clock && h("span.muted", wallClock(alert.wall_clock)));

function count(number) {
  Object.assign(unseen, { number, textContent: number > 99 ? "99+" : number, hidden: !number });
}

export const markSeen = () => count(0);

export function announceAlerts(signal) {
  let known = null;
  // Alerts from before this lay beyond a page, and move up into it when newer ones are removed.
  let horizon = 0;
  const update = async () => {
    const { alerts, next } = await get("v1/alerts", { limit: 20 }, signal);
    const fresh = known ? alerts.filter((each) => !known.has(each.id) && Date.parse(each.raised) > horizon) : [];
    known = new Set(alerts.map((each) => each.id));
    if (next && alerts.length) horizon = Math.max(horizon, Date.parse(alerts.at(-1).raised));
    count((unseen.number ?? 0) + fresh.length);
    for (const alert of fresh.slice(0, 3).reverse()) {
      toast(h("button.alerted", { type: "button", onclick: () => openPreview(alert, alert.evidence) },
        picture(alert.picture && uncached(alert.picture.slice(1))),
        h("span.body", h("b.name", alert.watch_name), h("span.muted.name", `${alert.stream} at ${clock(alert.time)}`))), 15);
    }
  };
  // Silence would be taken for no news.
  poll(2, signal, update, (error) => document.body.classList.toggle("offline", Boolean(error)));
}
