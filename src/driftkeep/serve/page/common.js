// The HTTP interface, elements, colours and words. Users' text only ever becomes text nodes.

export const token = new URLSearchParams(location.search).get("token");
export const $ = (id) => document.getElementById(id);

export async function call(path, options = {}) {
  const headers = { Authorization: `Bearer ${token}`, ...options.headers };
  const response = await fetch(`/api/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The server doesn't answer. Is it still running?");
  });
  const content = await response.json().catch(() => null);
  if (!response.ok) throw new Error(content?.detail ?? `The server failed (${response.status}).`);
  return content;
}

export function post(path, content = {}) {
  const headers = { "Content-Type": "application/json" };
  return call(path, { method: "POST", headers, body: JSON.stringify(content) });
}

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child));
  return made;
}

export function coloured(made, activity) {
  made.style.setProperty("--colour", colourOf(activity));
  return made;
}

export const dot = (activity) => coloured(element("span", { className: "dot" }), activity);

export function say(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const filled = new WeakMap();

/** Rebuilds a list only when its `facts` change, and keeps the keyboard's place in it. */
export function fill(parent, facts, build) {
  const key = JSON.stringify(facts);
  if (filled.get(parent) === key) return;
  filled.set(parent, key);
  const buttons = () => [...parent.querySelectorAll("button")];
  const focused = buttons().indexOf(document.activeElement);
  parent.replaceChildren(...build());
  buttons()[focused]?.focus();
}

let toastTimer;

export function toast(text) {
  $("toast").textContent = text;
  $("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 2500 + 40 * text.length);
}

/** Runs `work` one call at a time. Calls that come meanwhile make one more. */
export function latestOnly(work) {
  let running = null;
  let again = false;
  return () => {
    again = true;
    running ??= (async () => {
      while (again) {
        again = false;
        await work().catch((error) => toast(error.message));
      }
      running = null;
    })();
    return running;
  };
}

// After Okabe and Ito's colours for colour-blind readers, light enough for dark text on them.
const COLOURS = ["#56b4e9", "#f0a830", "#35c29a", "#d992bb", "#a99bf5", "#f07f4f", "#d9cf4a"];
const order = [];

export const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** An activity keeps its place, and so its colour and its key, while the page is open. */
export function inOrder(activities) {
  order.push(...activities.filter((name) => !order.includes(name)));
  return order.filter((name) => activities.includes(name));
}

export const isActivity = (name) => name !== "unknown" && name !== "not_worn";

export function colourOf(activity) {
  if (!isActivity(activity)) return theme(activity.replace("_", "-"));
  if (!order.includes(activity)) order.push(activity);
  const place = order.indexOf(activity);
  return COLOURS[place] ?? `hsl(${(place * 137.5) % 360} 55% ${place % 2 ? 62 : 74}%)`;
}

export const percent = (share) => `${Math.round(100 * share)}%`;

export function length(seconds) {
  const [size, unit] = [[172800, "days"], [5400, "h"], [90, "min"], [0, "s"]].find(([least]) => seconds >= least);
  const count = seconds / { 172800: 86400, 5400: 3600, 90: 60, 0: 1 }[size];
  return `${Number(count.toFixed(count < 10 ? 1 : 0))} ${unit}`;
}

/** A moment of a recording, on its clock if it has one, and as fine as `step` seconds need. */
export function clock(recording, seconds, step = 1) {
  const date = new Date(Math.round((recording.origin ? Date.parse(`${recording.origin}Z`) : 0) + 1000 * seconds));
  const time = date.toISOString().slice(11, step < 1 ? 22 : step < 60 || !recording.origin ? 19 : 16);
  const days = recording.duration > 86400;
  if (recording.origin) {
    const day = date.toLocaleDateString("en", { weekday: "short", timeZone: "UTC" });
    return days ? `${day} ${date.getUTCDate()}, ${time}` : time;
  }
  if (days) return `day ${Math.floor(seconds / 86400) + 1}, ${step < 60 ? time : time.slice(0, 5)}`;
  return time.slice(recording.duration < 3600 ? 3 : 0).replace(/^0(?=\d)/, "");
}
