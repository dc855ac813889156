// Keeps the page in step with the server, and holds what both views share.

import { $, call, inOrder, latestOnly, post, say, toast } from "./common.js";
import * as live from "./live.js";
import * as review from "./review.js";

const POLL_MILLISECONDS = 500;

let state, question;
let queue = Promise.resolve();

function render() {
  inOrder(state.activities);
  const count = state.activities.length;
  say($("model"), `${state.model} · ${count || "no"} ${count === 1 ? "activity" : "activities"}`);
  $("undo").disabled = !state.can_undo;
  $("simulated").hidden = !state.demo;
  question = state.steps.findLast((step) => step.question)?.question;
  $("question").hidden = !question;
  if (question) say($("question-text"), `“${question.new}” moves like “${question.old}”. Is it a new name for that, for ${question.subject} from now on?`);
  review.update(state);
  live.update(state);
}

function turnTo(name) {
  for (const own of ["review", "live"]) {
    $(own).hidden = own !== name;
    $(`to-${own}`).ariaPressed = String(own === name);
  }
  history.replaceState(null, "", `#${name}`);
  if (state) render();
}

const refresh = latestOnly(async () => {
  const isFirst = !state;
  state = await call("state");
  const hasFiles = state.recordings.some((own) => !own.live);
  const likeliest = innerWidth < 640 || (!hasFiles && state.recordings.length) ? "live" : "review";
  if (isFirst) turnTo(["#review", "#live"].includes(location.hash) ? location.hash.slice(1) : likeliest);
  else render();
});

/** Makes edits in the order in which they were asked for. Gives the result, unless it failed. */
function act(request) {
  queue = queue.then(request).catch((error) => toast(error.message));
  return queue.then(async (result) => (await refresh(), result));
}

async function undo() {
  const step = await act(() => post("undo"));
  if (step) toast(`Undone: ${step.text}.`);
}

review.start(act);
live.start(act);
$("to-review").onclick = () => turnTo("review");
$("to-live").onclick = () => turnTo("live");
$("undo").onclick = undo;
$("question-yes").onclick = () => act(() => post("rename", question));
$("question-no").onclick = () => act(() => post("keep-both", question));
document.onkeydown = (event) => {
  if (!state || event.target.matches("input, select")) return;
  const isHeld = event.ctrlKey || event.metaKey || event.altKey;
  const isUndo = isHeld ? event.key === "z" : event.key.toLowerCase() === "u";
  if (isUndo) undo();
  if (isUndo || (!isHeld && ($("live").hidden ? review : live).press(event))) event.preventDefault();
};

while (true) {
  if (!document.hidden || !state) await refresh();
  await new Promise((wake) => setTimeout(wake, POLL_MILLISECONDS));
}
