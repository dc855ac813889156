// Review: what is on screen, what is selected, and what the keys and buttons do.

import { drawOverview, drawPlot, drawRibbons, margin } from "./chart.js";
import { $, call, clock, dot, element, fill, inOrder, latestOnly, length, percent, post, say, toast, token } from "./common.js";
import { listen } from "./gestures.js";
import { showEvents, showSteps, showSuggestions } from "./panels.js";

const NO_TIMELINE = { bouts: [], confidence: [], labels: [], events: [] };
const NO_SIGNAL = { time: [], low: {}, high: {} };
const SHORTEST_VIEW = 0.5;
const REST_MILLISECONDS = 150;

let act, state, recording, selection, loadedFor, loadedAt;
let [view, signal, timeline, overview] = [{ start: 0, end: 1 }, NO_SIGNAL, NO_TIMELINE, NO_TIMELINE];
let [frame, resting, moving] = [0, 0, false];

const width = () => view.end - view.start;
const pixels = () => Math.max(100, $("stage").clientWidth - margin());
const isShown = () => recording && !$("review").hidden;
const boutAt = (time) => timeline.bouts.find(([start, end]) => start <= time && time < end);
const isSelected = (own) => own.recording === recording.id && own.start === selection?.start && own.end === selection?.end;

/** Those that a label has answered go at once, before the model has looked again. */
function suggestions() {
  const recent = state.steps.filter((step) => step.id > state.answered && step.span);
  const isAnswered = (own) => recent.some(({ recording, span }) => recording === own.recording && span.start < own.end && own.start < span.end);
  return state.suggestions.filter((own) => !isAnswered(own));
}

function draw() {
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    if (!isShown()) return;
    drawRibbons(view, timeline, suggestions().filter((own) => own.recording === recording.id));
    drawOverview(view, recording, overview);
    drawPlot(view, recording, signal, timeline.confidence, moving);
    say($("range"), `${clock(recording, view.start)} to ${clock(recording, view.end)} · ${length(width())}`);
    $("stage").dataset.version = timeline.version ?? "";
    showSelection();
  });
}

function loader(part, points, span, keep) {
  return latestOnly(async () => {
    if (!isShown()) return;
    const [{ id }, { start, end }, { version }] = [recording, span(), state];
    const found = await call(`recordings/${id}/${part}?${new URLSearchParams({ start, end, points: Math.round(points()) })}`);
    if (id === recording.id) keep({ ...found, version });
    draw();
  });
}

const whole = () => ({ start: 0, end: Math.max(recording.duration, SHORTEST_VIEW) });
const loadSignal = loader("signal", () => pixels() / 2, () => view, (found) => (signal = found));
const loadOverview = loader("timeline", pixels, whole, (found) => (overview = found));
const loadTimeline = loader("timeline", pixels, () => view, (found) => {
  timeline = found;
  if (width() >= recording.duration) overview = found;
  showEvents(found.events, (time) => show(time - 60, 120));
});

function show(start, seconds) {
  const all = whole().end;
  const shown = Math.min(all, Math.max(SHORTEST_VIEW, seconds));
  const first = Math.max(0, Math.min(start, all - shown));
  view = { start: first, end: first + shown };
  moving = resting > 0;
  clearTimeout(resting);
  resting = setTimeout(() => {
    if (moving) load();
    [resting, moving] = [0, false];
  }, REST_MILLISECONDS);
  draw();
  if (!moving || performance.now() - loadedAt > REST_MILLISECONDS) load();
}

function load() {
  loadedAt = performance.now();
  loadTimeline();
  loadSignal();
}

/** About the time `around`, or else with the selection in the middle. */
function zoom(factor, around) {
  const shown = Math.max(width() * factor, SHORTEST_VIEW);
  const { start, end } = selection && !$("selection").hidden ? selection : view;
  if (around === undefined) show((start + end - shown) / 2, shown);
  else show(around - ((around - view.start) * shown) / width(), shown);
}

function select(start, end) {
  selection = start === undefined ? null : { start: Math.max(0, start), end: Math.min(end, recording.duration) };
  showSelection();
}

function selectBout(time) {
  const [start, end] = boutAt(time) ?? [];
  if (start === undefined) select();
  else select(Math.max(start, view.start), Math.min(end, view.end));
}

function showSelection() {
  const x = (time) => margin() + Math.max(0, Math.min(1, (time - view.start) / width())) * pixels();
  $("selection").hidden = !selection || selection.end < view.start || selection.start > view.end;
  showSuggestions(state, suggestions(), suggestions().findIndex(isSelected), choose);
  if (!selection) return say($("chosen"), "Drag over a stretch, click a bout, or take a suggestion. Then say what it was.");
  const { start, end } = selection;
  Object.assign($("selection").style, { left: `${x(start)}px`, width: `${x(end) - x(start)}px` });
  const answers = [...new Set(timeline.bouts.filter(([a, b]) => a < end - 0.01 && start + 0.01 < b).map((bout) => bout[2]))];
  const says = answers.length ? ` The model says ${answers.slice(0, 3).join(", ")}${answers[3] ? " and more" : ""}.` : "";
  say($("chosen"), `${length(end - start)} from ${clock(recording, start)}.${says} What was it?`);
}

function hover(time) {
  const bout = time !== null && boutAt(time);
  $("tip").hidden = !bout;
  if (!bout) return;
  say($("tip"), `${clock(recording, time)} · ${bout[2]}${bout[2] === "unknown" ? "" : ` · ${percent(bout[3])}`}`);
  const x = margin() + ((time - view.start) / width()) * pixels();
  $("tip").style.left = `${Math.min(x + 10, $("stage").clientWidth - $("tip").offsetWidth)}px`;
}

/** Moves the selection, or only its end, by a fortieth of the screen. */
function nudge(direction, resizing) {
  const step = width() / 40;
  if (!selection || $("selection").hidden) return select(view.start + width() / 2 - step, view.start + width() / 2 + step);
  const { start, end } = selection;
  const move = Math.max(resizing ? Math.min(0, start + step - end) : -start, Math.min(direction * step, recording.duration - end));
  select(resizing ? start : start + move, end + move);
  if (selection.end > view.end || selection.start < view.start) show(view.start + move, width());
}

function open(id) {
  if (id === recording?.id) return;
  recording = state.recordings.find((own) => own.id === id);
  [selection, signal, timeline, overview] = [null, NO_SIGNAL, NO_TIMELINE, NO_TIMELINE];
  $("recording").value = id;
  show(0, Infinity);
}

function choose({ recording: id, start, end }) {
  open(id);
  const around = Math.max(150, 6 * (end - start));
  if (width() > 3600 || start < view.start || end > view.end) show((start + end - around) / 2, around);
  select(start, end);
  update(state);
  const current = $("suggestions").querySelector("[aria-current=true]");
  if (current) $("suggestions").scrollTop = current.offsetTop - $("suggestions").offsetTop - 60;
  $("stage").scrollIntoView({ block: "nearest" });
}

function step(direction) {
  const all = suggestions();
  if (!all.length) return toast("There is no suggestion just now.");
  const current = all.findIndex(isSelected);
  choose(all.at(current < 0 ? 0 : (current + direction) % all.length));
}

async function label(name) {
  if (!selection) return toast("First choose a stretch: drag over it, or take a suggestion.");
  const [given, { id }] = [selection, recording];
  const done = await act(() => post(`recordings/${id}/labels`, { ...given, label: name }));
  if (done && selection === given) select();
  return done;
}

async function upload(files) {
  for (const file of files) {
    toast(`Reading ${file.name}…`);
    const opened = await act(() => call(`files?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file }));
    if (!opened?.recordings.length) continue;
    toast([`Opened ${file.name}.`, ...opened.notes].join(" "));
    $("to-review").click();
    open(opened.recordings[0]);
    update(state);
  }
}

export function press({ key, shiftKey }) {
  const actions = {
    ArrowLeft: () => nudge(-1, shiftKey),
    ArrowRight: () => nudge(1, shiftKey),
    ",": () => show(view.start - width() / 2, width()),
    ".": () => show(view.start + width() / 2, width()),
    "+": () => zoom(0.5),
    "=": () => zoom(0.5),
    "-": () => zoom(2),
    0: () => show(0, Infinity),
    b: () => selectBout(selection ? (selection.start + selection.end) / 2 : view.start + width() / 2),
    s: () => step(shiftKey ? -1 : 1),
    n: () => $("name").focus(),
    Escape: () => select(),
  };
  inOrder(state.activities).slice(0, 9).forEach((name, place) => (actions[place + 1] = () => label(name)));
  const action = recording && actions[key.length === 1 ? key.toLowerCase() : key];
  action?.();
  return Boolean(action);
}

export function update(latest) {
  state = latest;
  const all = state.recordings;
  $("empty").hidden = all.length > 0;
  $("desk").hidden = $("recording").hidden = $("download").hidden = !all.length;
  if (!all.length) return;
  fill($("recording"), all.map(({ id }) => id), () =>
    all.map((own) => element("option", { value: own.id, selected: own.id === recording?.id }, `${own.name} · ${own.subject}`)));
  const before = recording;
  open(recording?.id ?? all[0].id);
  recording = all.find(({ id }) => id === recording.id);
  $("learn-given").hidden = !recording.unlearned_labels;
  say($("working"), state.failure ?? (state.answered < state.version ? "refining…" : ""));
  const names = inOrder(state.activities);
  fill($("activities"), names, () =>
    names.map((name, place) => element("button", { onclick: () => label(name) }, dot(name), name, place < 9 && element("kbd", { ariaHidden: "true" }, `${place + 1}`))));
  showSteps(state);
  const facts = [recording.id, state.version, state.reviews, recording.duration, $("review").hidden].join();
  if (facts === loadedFor) return;
  loadedFor = facts;
  if (before && recording.duration > before.duration && view.end >= before.duration) {
    if (view.start > 0) show(Infinity, width());
    else show(0, Infinity);
  } else if (signal === NO_SIGNAL) loadSignal();
  loadTimeline().then(() => width() < recording.duration && loadOverview());
}

export function start(acting) {
  act = acting;
  listen({ view: () => view, duration: () => recording.duration, show, zoom, select, selectBout, hover });
  for (const [id, key] of Object.entries({ earlier: ",", later: ".", "zoom-in": "+", "zoom-out": "-", "zoom-all": "0", next: "s" })) {
    $(id).onclick = () => press({ key });
  }
  $("recording").onchange = () => (open(Number($("recording").value)), update(state));
  $("learn-given").onclick = () => act(() => post(`recordings/${recording.id}/learn`));
  $("download").href = `/api/labels.csv?${new URLSearchParams({ token })}`;
  $("naming").onsubmit = async (event) => {
    event.preventDefault();
    $("stage").focus({ preventScroll: true });
    if (await label($("name").value)) $("name").value = "";
  };
  $("name").addEventListener("keydown", ({ key }) => key === "Escape" && $("stage").focus());
  $("open").onclick = () => $("files").click();
  $("files").onchange = () => upload([...$("files").files]).then(() => ($("files").value = ""));
  document.ondragover = document.ondragleave = document.ondrop = (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", event.type === "dragover");
    if (event.type === "drop") upload([...event.dataTransfer.files]);
  };
  new ResizeObserver(draw).observe($("stage"));
  matchMedia("(prefers-color-scheme: dark)").onchange = draw;
}
