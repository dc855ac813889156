// Draws the ribbons, the signal and the overview. Plotly is given no user's text: it reads HTML.

import { $, clock, colourOf, isActivity, theme } from "./common.js";

const STEPS = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400, 172800, 604800];
const AXIS_COLOURS = ["#6a8fd6", "#c2917c", "#7fa59d"]; // muted, so that none is taken for an activity
const UNITS = { acc: "g", gyro: "rad/s" };
const [MOST_STRETCH, LEAST_COVERED] = [6, 0.3];
const TEXT_ON_COLOUR = "#10151c";

export const margin = () => ($("stage").clientWidth < 600 ? 48 : 76);

function blank(canvas) {
  const ratio = devicePixelRatio;
  [canvas.width, canvas.height] = [canvas.clientWidth * ratio, canvas.clientHeight * ratio];
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

function scale(view, canvas) {
  const [left, width] = [margin(), canvas.clientWidth];
  return (time) => Math.max(left, Math.min(width, left + ((time - view.start) / (view.end - view.start)) * (width - left)));
}

function ribbon(pen, x, spans, top, height) {
  const colours = new Map();
  for (const [start, end, name, learned] of spans) {
    const [from, to] = [x(start), x(end)];
    if (to <= from) continue;
    if (!colours.has(name)) colours.set(name, colourOf(name));
    pen.globalAlpha = learned === false ? 0.5 : 1;
    pen.fillStyle = colours.get(name);
    pen.fillRect(from, top, Math.max(1.5, to - from + 0.5), height);
    pen.globalAlpha = 1;
    if (height > 15 && to - from > 24 && pen.measureText(name).width + 8 < to - from) {
      pen.fillStyle = isActivity(name) && learned !== false ? TEXT_ON_COLOUR : theme("ink");
      pen.fillText(name, from + 5, top + height / 2 + 1);
    }
  }
}

export function drawRibbons(view, timeline, suggestions) {
  const [pen, x] = [blank($("ribbons")), scale(view, $("ribbons"))];
  const width = $("ribbons").clientWidth;
  for (const [name, spans, top, height] of [["model", timeline.bouts, 20, 38], ["labels", timeline.labels, 62, 20]]) {
    pen.fillStyle = theme("page");
    pen.fillRect(margin(), top, width, height);
    pen.fillStyle = theme("muted");
    pen.fillText(name, 0, top + height / 2 + 1);
    ribbon(pen, x, spans, top, height);
  }
  const marks = [
    ...timeline.events.map(({ time, kind }) => [time, kind === "new_class" ? "+" : "!", kind === "new_class" ? "muted" : "bad"]),
    ...suggestions.map(({ start, end }) => [(start + end) / 2, "?", "accent"]),
  ];
  pen.font = "bold 11px system-ui, sans-serif";
  pen.textAlign = "center";
  for (const [time, sign, colour] of marks.filter(([time]) => view.start <= time && time <= view.end)) {
    const at = Math.min(x(time), width - 8);
    pen.fillStyle = theme(colour);
    pen.beginPath();
    pen.arc(at, 9, 8, 0, 7);
    pen.fill();
    if (sign === "!") pen.fillRect(at - 1, 9, 2, 73);
    pen.fillStyle = theme("card");
    pen.fillText(sign, at, 10);
  }
}

export function drawOverview(view, recording, timeline) {
  const [pen, x] = [blank($("overview")), scale({ start: 0, end: recording.duration }, $("overview"))];
  pen.fillStyle = theme("muted");
  pen.fillText("all", 0, 12);
  pen.fillStyle = theme("page");
  pen.fillRect(margin(), 6, $("overview").clientWidth, 10);
  ribbon(pen, x, timeline.bouts, 6, 10);
  pen.strokeStyle = theme("ink");
  pen.lineWidth = 1.5;
  pen.beginPath();
  pen.roundRect(x(view.start) - 1, 2, Math.max(3, x(view.end) - x(view.start)), 18, 3);
  pen.stroke();
}

/** The outline of the band between `low` and `high`, closed at each gap. */
function outline(time, low, high) {
  const [x, y] = [[], []];
  for (let first = 0; first < time.length; ) {
    const end = (time.indexOf(null, first) + 1 || time.length + 1) - 1;
    x.push(...time.slice(first, end), ...time.slice(first, end).reverse(), null);
    y.push(...high.slice(first, end), ...low.slice(first, end).reverse(), null);
    first = end + 1;
  }
  return { x, y };
}

/** Channels by sensor: acc_x, acc_y and acc_z share a pane, and so do all that have no axis. */
function sensors(signal) {
  const found = new Map();
  for (const name of Object.keys(signal.low)) {
    const sensor = name.match(/^([a-z0-9_]+)_[xyz]$/)?.[1] ?? "signal";
    found.set(sensor, [...(found.get(sensor) ?? []), name]);
  }
  return [...found];
}

function ticks(view, recording, width) {
  const count = Math.max(2, width / (recording.duration > 86400 ? 150 : 100));
  const step = STEPS.find((own) => own >= (view.end - view.start) / count) ?? STEPS.at(-1);
  const zero = recording.origin ? (Date.parse(`${recording.origin}Z`) / 1000) % step : 0;
  const [tickvals, last] = [[], view.end - (0.35 * (view.end - view.start)) / count];
  for (let n = Math.ceil((view.start + zero) / step); n * step - zero < last; n++) tickvals.push(n * step - zero);
  return { tickvals, ticktext: tickvals.map((time) => clock(recording, time, step)) };
}

let plotted = null;

/** While the view is `moving`, the last drawing is stretched for as long as it looks right. */
export function drawPlot(view, recording, signal, confidence, moving) {
  const [left, seconds] = [margin(), view.end - view.start];
  const stretch = plotted && (plotted.end - plotted.start) / seconds;
  const shift = plotted && (plotted.start - view.start) / seconds;
  const covered = Math.min(1, shift + stretch) - Math.max(0, shift);
  const fits = moving && stretch < MOST_STRETCH && covered > LEAST_COVERED;
  const offset = left * (1 - stretch) + shift * ($("plot").clientWidth - left);
  $("plot").style.transform = fits ? `translateX(${offset}px) scaleX(${stretch})` : "";
  $("plot-frame").style.clipPath = moving ? `inset(0 0 24px ${left}px)` : "";
  if (!fits) plot((plotted = view), recording, signal, confidence);
}

function plot(view, recording, signal, confidence) {
  const [panes, grid] = [sensors(signal), { gridcolor: theme("line"), zeroline: false }];
  const layout = {
    width: $("plot").clientWidth,
    height: $("plot").clientHeight,
    margin: { l: margin(), r: 0, t: 4, b: 24 },
    showlegend: false,
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { color: theme("muted"), size: 12, family: "system-ui, sans-serif" },
    xaxis: { ...grid, range: [view.start, view.end], anchor: "free", position: 0, tickangle: 0, ...ticks(view, recording, $("plot").clientWidth) },
    yaxis: { ...grid, domain: [0.86, 1], range: [0, 1.02], showticklabels: false, tickvals: [0] },
    annotations: [],
  };
  const name = (text, y) =>
    layout.annotations.push({ text, y, x: 0, xshift: -margin() - 2, xref: "paper", yref: "paper", xanchor: "left", yanchor: "middle", align: "left", showarrow: false });
  name(margin() < 70 ? "sure" : "confidence", 0.93);
  const [x, y] = [[], []];
  confidence.forEach(([start, end, sure], row) => {
    if (start > (confidence[row - 1]?.[1] ?? -1) + 0.01) x.push(x.at(-1) ?? start, start), y.push(0, 0);
    x.push(start, end), y.push(sure, sure);
  });
  const traces = [{ x, y, mode: "lines", fill: "tozeroy", fillcolor: "rgba(130,145,165,0.3)", line: { width: 1, color: theme("muted") } }];
  panes.forEach(([sensor, channels], pane) => {
    const [top, height] = [0.82 - (0.82 * pane) / panes.length, 0.82 / panes.length];
    layout[`yaxis${pane + 2}`] = { ...grid, domain: [Math.max(0, top - height + 0.03), top], nticks: 4, showticklabels: margin() > 70, tickfont: { size: 10 } };
    const kind = sensor.split("_").at(-1);
    name(UNITS[kind] ? `${kind}<br>${UNITS[kind]}` : kind.slice(0, 6), top - height / 2);
    channels.forEach((channel, number) => {
      const [color, low, high] = [AXIS_COLOURS[number % 3], signal.low[channel], signal.high[channel]];
      const shape = low.every((value, row) => value === high[row])
        ? { x: signal.time, y: low, line: { color, width: 1.3 } }
        : { ...outline(signal.time, low, high), fill: "toself", fillcolor: `${color}70`, line: { color, width: 1 } };
      traces.push({ ...shape, mode: "lines", yaxis: `y${pane + 2}` });
    });
  });
  Plotly.react($("plot"), traces, layout, { staticPlot: true });
}
