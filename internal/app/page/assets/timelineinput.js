// Selecting a stretch of the timeline, by dragging or with the keys.

import { BANDS } from './bands.js';
import { element, legendKey, showTooltip } from './dom.js';
import { duration } from './format.js';
import { go } from './state.js';
import { AXIS, CHART, LANE } from './timeline.js';

/** @typedef {import('./timeline.js').Timeline} Timeline */

/**
 * @param {Timeline} timeline
 * @param {number} x
 */
function bucketAt({ left, canvas, columns }, x) {
  const bucket = Math.floor(columns.length * (x - left) / (canvas.clientWidth - left));
  return Math.max(0, Math.min(columns.length - 1, bucket));
}

/**
 * Shows a stretch that is not selected yet.
 * @param {Timeline} timeline
 * @param {number} from
 * @param {number} to
 */
function previewStretch(timeline, from, to) {
  timeline.from = from;
  timeline.to = to;
  timeline.draw();
}

/** @param {Timeline} timeline */
function selectStretch({ from, to, columns }, gesture = '') {
  go({ time: to - from === columns.length ? '' : `${from}-${to}` }, gesture);
}

/**
 * @param {Timeline} timeline
 * @param {PointerEvent} e
 * @returns {Content[]}
 */
function describeMoment(timeline, e) {
  const bucket = bucketAt(timeline, e.offsetX);
  const { width } = timeline.recording;
  const lane = timeline.lanes[Math.floor((e.offsetY - CHART - AXIS) / LANE)];
  if (!lane) {
    const rates = timeline.columns[bucket];
    return [duration(bucket * width), ...BANDS.flatMap(({ id, name }, i) => rates[i] ? [legendKey(id, `${name} ${timeline.rate(rates[i])}`)] : [])];
  }
  const life = lane.lives.find(([start, end]) => start <= (bucket + 1) * width && end >= bucket * width);
  return [element('strong', '', lane.name), life ? `loaded from ${duration(life[0], 5)} to ${duration(life[1], 5)}` : 'not loaded'];
}

/**
 * The arrows move the stretch, and with Shift its end. The first press selects a part to begin with.
 * @param {Timeline} timeline
 * @param {KeyboardEvent} e
 */
function pressInTimeline(timeline, e) {
  const direction = Number(e.key === 'ArrowRight') - Number(e.key === 'ArrowLeft');
  if (!direction || e.altKey || e.metaKey) return;
  e.preventDefault();
  const { from, to } = timeline;
  const count = timeline.columns.length;
  const step = Math.ceil(count / 20);
  const length = to - from;
  if (e.shiftKey) {
    previewStretch(timeline, from, Math.max(from + 1, Math.min(count, to + direction * step)));
  } else if (length === count) {
    previewStretch(timeline, direction > 0 ? 0 : count - step, direction > 0 ? step : count);
  } else {
    const start = Math.max(0, Math.min(count - length, from + direction * step));
    previewStretch(timeline, start, start + length);
  }
}

/** @param {Timeline} timeline */
export function bindTimeline(timeline) {
  const { canvas } = timeline;
  /** @type {{x: number, from: number, to: number} | null} where a drag began, and the stretch before it */
  let anchor = null;
  canvas.onpointerdown = e => {
    if (e.button !== 0) return;
    canvas.setPointerCapture(e.pointerId);
    anchor = { x: e.offsetX, from: timeline.from, to: timeline.to };
    showTooltip([]);
  };
  canvas.onpointermove = e => {
    if (anchor) previewStretch(timeline, bucketAt(timeline, Math.min(anchor.x, e.offsetX)), bucketAt(timeline, Math.max(anchor.x, e.offsetX)) + 1);
    else showTooltip(describeMoment(timeline, e), e.clientX, e.clientY);
  };
  canvas.onpointerup = e => {
    if (!anchor) return;
    const isClick = Math.abs(e.offsetX - anchor.x) < 3;
    anchor = null;
    if (isClick) previewStretch(timeline, 0, timeline.columns.length);
    selectStretch(timeline);
  };
  canvas.onpointercancel = () => { // the finger scrolls the page
    if (anchor) previewStretch(timeline, anchor.from, anchor.to);
    anchor = null;
  };
  canvas.onpointerleave = () => showTooltip([]);
  canvas.onkeydown = e => pressInTimeline(timeline, e);
  canvas.onkeyup = e => {
    if (e.key.startsWith('Arrow')) selectStretch(timeline, 'timeline keys');
  };
}
