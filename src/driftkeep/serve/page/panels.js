// The lists under the timeline: suggestions, what each label did, and events.

import { $, clock, dot, element, fill, length, percent } from "./common.js";

const item = (child) => element("li", {}, child);
const small = (text, className = "muted") => element("small", { className }, text);
const orElse = (items, text) => (items.length ? items : [item(element("p", { className: "muted" }, text))]);

export function showSuggestions(state, suggestions, current, choose) {
  const waiting = state.answered < state.version;
  fill($("suggestions"), [suggestions, current, waiting && !suggestions.length], () => {
    const items = suggestions.map((own, number) => {
      const recording = state.recordings.find(({ id }) => id === own.recording);
      const where = state.recordings.filter(({ live }) => !live).length > 1 ? ` in ${recording.name}` : "";
      const properties = { onclick: () => choose(own), ariaCurrent: String(number === current) };
      const title = element("b", {}, clock(recording, own.start));
      return item(element("button", properties, dot(own.predicted), title, `${where} · ${own.predicted}`, small(own.reason)));
    });
    return orElse(items, waiting ? "Looking…" : "Nothing to ask.");
  });
}

function gainLines(gain) {
  const changes = (classes) => classes.map((own) => `${own.label} ${percent(own.before)} → ${percent(own.after)}`).join(", ");
  const changed = gain.changed_seconds ? `Answers changed on ${length(gain.changed_seconds)}.` : "No answer changed.";
  if (gain.after === null) return [small(changed)];
  return [
    small(`${changed} Right on labelled time: ${percent(gain.before)} → ${percent(gain.after)}.`),
    gain.gained.length && small(`Gained: ${changes(gain.gained)}`, "good"),
    gain.lost.length ? small(`Lost: ${changes(gain.lost)}`, "bad") : small("No labelled activity lost.", "good"),
  ];
}

export function showSteps(state) {
  const waiting = state.answered < state.version;
  fill($("steps"), [state.steps, waiting], () => {
    const items = [...state.steps].reverse().map((step, age) => {
      const lines = step.gain ? gainLines(step.gain) : [small(waiting && !age ? "Saved. Measuring…" : "Saved.")];
      const notes = step.notes.map((note) => small(note, "bad"));
      return item(element("div", {}, step.span && dot(step.span.label), element("b", {}, step.text), ...lines, ...notes));
    });
    return orElse(items, "Each label is learned and saved at once. What it changed shows here.");
  });
}

export function showEvents(events, go) {
  fill($("events"), events, () => {
    const inTime = [...events].sort((a, b) => a.time - b.time);
    const items = inTime.map((event) => item(element("button", { onclick: () => go(event.time) }, event.sentence)));
    return orElse(items, "A moved sensor, a new activity or a changed meaning would show here.");
  });
}
