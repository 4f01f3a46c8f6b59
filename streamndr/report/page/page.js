"use strict";

// Listening

let playing = null;

/** Play one side of a moment from `share` of its length, or else from where its other side has got to. */
function play(side, share) {
  const audio = side.querySelector("audio");
  const isSwitch = playing && !playing.paused && playing.closest("article") === side.closest("article");
  const place = isSwitch ? playing.currentTime : 0;
  playing?.pause();
  playing = audio;
  const seek = () => (audio.currentTime = share === undefined ? place : share * audio.duration);
  if (audio.readyState) seek();
  else audio.addEventListener("loadedmetadata", seek, { once: true });
  audio.play().catch((error) => {
    if (error.name !== "AbortError") throw error; // That is only a pause before the sound began.
  });
  choose(side.closest("article"));
}

function choose(moment) {
  document.querySelector(".chosen")?.classList.remove("chosen");
  moment.classList.add("chosen");
}

function wireSide(side) {
  const [button, wave, audio] = side.children;
  const follow = () => {
    wave.lastChild.setAttribute("transform", `translate(${(1000 * audio.currentTime) / audio.duration || 0})`);
    if (!audio.paused) requestAnimationFrame(follow);
  };
  audio.onplay = audio.onpause = () => {
    button.setAttribute("aria-pressed", !audio.paused);
    follow();
  };
  button.onclick = () => (audio.paused ? play(side) : audio.pause());
  wave.onclick = (click) => {
    const box = wave.getBoundingClientRect();
    play(side, (click.clientX - box.left) / box.width);
  };
}

function playProcessed(moment) {
  const side = moment.querySelector(".side + .side");
  if (side) play(side, 0);
  else choose(moment);
}

// The time axis. It counts seconds of the run, since plotly.js would shift dates into the reader's time zone.

const TICK_STEPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200];
const DAY = 86400;

function offsetAt(clock, time) {
  return (clock.findLast(([from]) => from <= time) ?? clock[0] ?? [0, 0])[1];
}

/** Format a time as finely as `step` asks: on the day if the log has a clock, and otherwise from the run's start. */
function timeLabel(clock, time, step) {
  const decimals = step < 0.1 ? 2 : step < 1 ? 1 : 0;
  const exact = time + offsetAt(clock, time);
  const total = +(clock.length ? exact % DAY : exact).toFixed(decimals);
  const pad = (number) => String(Math.floor(number)).padStart(2, "0");
  const [hours, minutes] = [Math.floor(total / 3600), Math.floor(total / 60) % 60];
  const seconds = (total % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  if (clock.length) return `${pad(hours % 24)}:${pad(minutes)}` + (step < 60 ? `:${seconds}` : "");
  return hours ? `${hours}:${pad(minutes)}:${seconds}` : `${minutes}:${seconds}`;
}

function ticks(clock, [start, stop], pixels) {
  const least = (stop - start) / Math.max(pixels / 95, 3);
  const step = TICK_STEPS.find((step) => step >= least) ?? DAY * Math.ceil(least / DAY);
  const offset = offsetAt(clock, start);
  const tickvals = [];
  for (let n = Math.ceil((start + offset) / step); n * step - offset <= stop; n++) tickvals.push(n * step - offset);
  return { tickvals, ticktext: tickvals.map((time) => timeLabel(clock, time, step)) };
}

function wireTimeline(chart, clock) {
  const relabel = () => {
    const { tickvals, ticktext } = ticks(clock, chart.layout.xaxis.range, chart.clientWidth);
    if (String(tickvals) === String(chart.layout.xaxis.tickvals)) return;
    Plotly.relayout(chart, { "xaxis.tickvals": tickvals, "xaxis.ticktext": ticktext });
  };
  chart.on("plotly_relayout", relabel);

  const moments = [...document.querySelectorAll("article[data-span]")];
  chart.on("plotly_click", ({ points: [point] }) => {
    if (point.data.name !== "moment") return;
    const moment = moments[point.pointIndex];
    moment.closest("details")?.setAttribute("open", "");
    moment.scrollIntoView({ block: "nearest", behavior: "smooth" });
    playProcessed(moment);
  });
  for (const moment of moments) {
    moment.querySelector(".locate").onclick = () => {
      const [start, stop] = moment.dataset.span.split(" ").map(Number);
      const { minallowed, maxallowed } = chart.layout.xaxis;
      const margin = Math.max(stop - start, (maxallowed - minallowed) / 500, 2);
      Plotly.relayout(chart, { "xaxis.range": [Math.max(start - margin, minallowed), Math.min(stop + margin, maxallowed)] });
      chart.scrollIntoView({ block: "center", behavior: "smooth" });
      choose(moment);
    };
  }
}

// Charts

async function draw(chart) {
  const { data, layout, clock } = JSON.parse(chart.nextElementSibling.textContent);
  if (clock) {
    Object.assign(layout.xaxis, ticks(clock, layout.xaxis.range, chart.clientWidth));
    for (const trace of data.filter((trace) => trace.hovertemplate)) {
      const bytes = Uint8Array.from(atob(trace.x.bdata), (letter) => letter.charCodeAt(0));
      trace.text = Array.from(new Float64Array(bytes.buffer), (time) => timeLabel(clock, time, 0.1));
    }
  }
  const shared = {
    font: { family: getComputedStyle(chart).fontFamily, size: 12, color: "#3d444d" },
    plot_bgcolor: "transparent",
    paper_bgcolor: "transparent",
    showlegend: false,
    hovermode: "closest",
    // On a touch screen a drag must scroll the page, until the reader picks a tool.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    modebar: { bgcolor: "transparent", color: "#8a949f", activecolor: "#1f6fb2" },
  };
  const tools = ["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "resetScale2d"];
  const config = { responsive: true, displaylogo: false, showTips: false, displayModeBar: !!clock, modeBarButtons: [tools] };
  await Plotly.newPlot(chart, data, { ...shared, ...layout }, config);
  if (clock) wireTimeline(chart, clock);
}

document.querySelectorAll(".side").forEach(wireSide);
for (const moment of document.querySelectorAll("article")) {
  moment.addEventListener("click", (click) => click.target.closest("button, svg") || playProcessed(moment));
}
Promise.all([...document.querySelectorAll(".chart")].map(draw)).then(() => (document.body.dataset.drawn = ""));
