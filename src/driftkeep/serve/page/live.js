// Live: a wearer's present activity, and large buttons that start and stop a label.

import { $, call, coloured, element, fill, inOrder, latestOnly, length, percent, post, say, toast, token } from "./common.js";

const STARTERS = ["sitting", "walking", "running"];
const RECENT = 60;
const SILENT_SECONDS = 5;

let act, state, stream, chosen;
let recent = [];

const loadRecent = latestOnly(async () => {
  const { id, latest } = stream;
  recent = await call(`recordings/${id}/answers?after=${(latest?.number ?? 0) - RECENT}`);
  $("recent").replaceChildren(...recent.map(({ predicted, confidence }) => {
    const bar = coloured(element("span"), predicted);
    bar.style.height = percent(0.25 + 0.75 * confidence);
    return bar;
  }));
});

async function toggle(name) {
  const label = stream.labelling?.label === name ? null : name;
  const step = await act(async () => {
    if (state.demo?.activities.includes(label)) await post("demo", { activity: label });
    return post(`recordings/${stream.id}/labelling`, { label });
  });
  if (step) toast(`Learned ${step.text}.`);
}

function choices() {
  const known = [...state.activities, ...(stream.labelling ? [stream.labelling.label] : [])];
  const starters = STARTERS.filter((name) => !known.some((own) => own.toLowerCase() === name));
  const isNew = state.activities.filter((name) => !STARTERS.includes(name)).length < STARTERS.length;
  return inOrder([...new Set([...(isNew ? starters : []), ...known])]);
}

function showNow() {
  const { latest, silent_seconds: silent } = stream;
  const heard = silent < SILENT_SECONDS;
  const activity = heard && latest ? latest.predicted : "unknown";
  let [title, detail] = [activity, `${percent(latest?.confidence)} confident`];
  if (!heard) [title, detail] = ["No signal", `The phone has sent nothing for ${length(silent)}.`];
  else if (!latest) [title, detail] = ["Listening…", "The first answer takes a few seconds."];
  else if (!state.activities.length) [title, detail] = ["Teach me", "Do each activity for about half a minute."];
  else if (activity === "unknown") [title, detail] = ["Something new", "This is unlike anything taught."];
  coloured($("now"), activity);
  say($("now-who"), stream.subject);
  say($("now-activity"), title);
  say($("now-detail"), detail);
}

function showButtons() {
  const [names, running] = [choices(), stream.labelling];
  fill($("buttons"), names, () =>
    names.map((name) => coloured(element("button", { onclick: () => toggle(name) }, name, element("small")), name)));
  [...$("buttons").children].forEach((button, place) => {
    const isRunning = names[place] === running?.label;
    const hint = state.activities.includes(names[place]) ? "teach more" : "not taught yet";
    button.ariaPressed = String(isRunning);
    say(button.lastChild, isRunning ? `● ${Math.round(running.end - running.start)} s · tap to stop` : hint);
  });
}

export function press({ key }) {
  const name = stream && /^[1-9]$/.test(key) && choices()[key - 1];
  if (name) toggle(name);
  return Boolean(name);
}

export function update(latest) {
  state = latest;
  // A wearer's newest stream stands for them, since each recording on the phone begins another.
  const streams = new Map(state.recordings.filter(({ live }) => live).map((own) => [own.subject, own]));
  if (streams.size && !stream) $("connecting").open = false;
  chosen ??= [...streams.keys()][0];
  stream = streams.get(chosen);
  $("wearing").hidden = !stream;
  if (!stream || $("live").hidden) return;
  $("stream").hidden = streams.size < 2;
  fill($("stream"), [...streams.keys()], () =>
    [...streams.keys()].map((name) => element("option", { value: name, selected: name === chosen }, name)));
  showNow();
  showButtons();
  if (stream.latest?.number !== recent.at(-1)?.number) loadRecent();
  $("acting").hidden = !state.demo;
  fill($("acts"), state.demo, () => (state.demo?.activities ?? []).map((activity) => {
    const onclick = () => act(() => post("demo", { activity }));
    return element("button", { onclick, ariaPressed: String(activity === state.demo.activity) }, activity);
  }));
}

export function start(acting) {
  act = acting;
  $("stream").onchange = () => (([chosen, recent] = [$("stream").value, []]), update(state));
  $("live-naming").onsubmit = (event) => {
    event.preventDefault();
    toggle($("live-name").value);
    $("live-name").value = "";
  };
  $("loopback").hidden = !["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
  $("wearer").oninput = () => {
    const query = new URLSearchParams({ token, subject: $("wearer").value.trim() || "wearer" });
    $("push-address").value = `${location.origin}/api/samples?${query}`;
  };
  $("wearer").oninput();
  $("copy").onclick = () => {
    $("push-address").select();
    // The newer clipboard interface is closed to pages on plain HTTP.
    toast(document.execCommand("copy") ? "Copied." : "Copy the selected address.");
  };
}
