// The mouse and fingers on the timeline: drag selects, the wheel and a pinch zoom.

import { margin } from "./chart.js";
import { $ } from "./common.js";

const LEAST_DRAG = 5;

export function listen({ view, duration, show, zoom, select, selectBout, hover }) {
  const stage = $("stage");
  const share = (x) => Math.max(0, Math.min(1, (x - stage.getBoundingClientRect().left - margin()) / (stage.clientWidth - margin())));
  const time = (x) => view().start + share(x) * (view().end - view().start);
  const pointers = new Map();
  let drag = null;

  stage.onpointerdown = (event) => {
    if (event.button) return;
    stage.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, { x: event.clientX });
    for (const pointer of pointers.values()) pointer.time = time(pointer.x);
    drag = pointers.size === 1 ? { x: event.clientX, time: time(event.clientX), moved: false } : null;
  };
  stage.onpointermove = (event) => {
    hover(event.pointerType === "mouse" ? time(event.clientX) : null);
    if (!pointers.has(event.pointerId)) return;
    pointers.get(event.pointerId).x = event.clientX;
    const [a, b] = pointers.values();
    if (b) {
      const width = (b.time - a.time) / (share(b.x) - share(a.x));
      if (width > 0 && width < Infinity) show(a.time - share(a.x) * width, width);
    } else if (drag && (drag.moved ||= Math.abs(event.clientX - drag.x) > LEAST_DRAG)) {
      select(Math.min(drag.time, time(event.clientX)), Math.max(drag.time, time(event.clientX)));
    }
  };
  stage.onpointerup = stage.onpointercancel = (event) => {
    if (event.type === "pointerup" && drag && !drag.moved) selectBout(drag.time);
    pointers.delete(event.pointerId);
    drag = null;
  };
  stage.onpointerleave = () => hover(null);
  stage.addEventListener("wheel", (event) => {
    event.preventDefault();
    const [{ start, end }, pixels] = [view(), event.deltaMode ? 30 : 1];
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (sideways) show(start + (pixels * (event.deltaX || event.deltaY) * (end - start)) / stage.clientWidth, end - start);
    else zoom(Math.exp(pixels * event.deltaY * (event.ctrlKey ? 0.01 : 0.003)), time(event.clientX));
  }, { passive: false });

  $("overview").onpointerdown = $("overview").onpointermove = (event) => {
    if (!event.buttons) return;
    $("overview").setPointerCapture(event.pointerId);
    const width = view().end - view().start;
    show(share(event.clientX) * duration() - width / 2, width);
  };
}
