// Draws the report's charts from the same JSON that `mayfly advise --json` prints.
"use strict";

const advice = JSON.parse(document.getElementById("advice").textContent);
const inBytes = advice.size_unit === "bytes";
const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

const BYTES = [[2 ** 40, " TiB"], [2 ** 30, " GiB"], [2 ** 20, " MiB"], [2 ** 10, " KiB"], [1, " B"]];
const COUNTS = [[1e9, "G"], [1e6, "M"], [1e3, "k"], [1, ""]];
const SECONDS = [[86400, "days"], [3600, "hours"], [60, "minutes"], [1, "seconds"]];

const unitFor = (value, units) => units.find(([size]) => value >= size) ?? units[units.length - 1];
const rounded = (value) => Number(value.toPrecision(3));
const percent = (ratio) => `${Number((100 * ratio).toFixed(2))}%`;

function withUnit(value, units, gap = "") {
  const [size, name] = unitFor(value, units);
  return rounded(value / size) + gap + name;
}
const sizeText = (size) => withUnit(size, inBytes ? BYTES : COUNTS);

// A logarithmic axis with ticks at round sizes, as many as fit.
function sizeAxis(title) {
  const candidates = [];
  for (let power = 0; power < (inBytes ? 60 : 18); power++) {
    candidates.push(...(inBytes ? [2 ** power] : [1, 2, 5].map((digit) => digit * 10 ** power)));
  }
  return {
    type: "logarithmic",
    bounds: "data",
    title: { display: true, text: `${title} (${inBytes ? "bytes" : "entries"}, log scale)` },
    ticks: { callback: sizeText, maxRotation: 0, major: { enabled: false } },
    afterBuildTicks(axis) {
      const inside = candidates.filter((value) => value >= axis.min && value <= axis.max);
      const step = inside.length <= 7 ? 1 : inBytes ? Math.ceil(inside.length / 7) : 3;
      const values = inside.filter((value) => candidates.indexOf(value) % step === 0);
      axis.ticks = (values.length > 1 ? values : [axis.min, axis.max]).map((value) => ({ value }));
    },
  };
}

function line(label, colorName, data, style = {}) {
  const shade = color(colorName);
  return { label, data, borderColor: shade, backgroundColor: shade, borderWidth: 2, pointRadius: 2.5, ...style };
}

function draw(id, xAxis, yTitle, datasets, describe) {
  new Chart(document.getElementById(id), {
    type: "line",
    data: { datasets },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "nearest", intersect: false },
      scales: {
        x: xAxis,
        y: { min: 0, title: { display: true, text: yTitle }, ticks: { callback: percent } },
      },
      plugins: {
        legend: { labels: { usePointStyle: true, boxWidth: 8, boxHeight: 8 } },
        tooltip: {
          callbacks: { title: () => "", label: (item) => `${item.dataset.label}: ${describe(item.raw)}` },
        },
      },
    },
  });
}

function drawSizes() {
  const curve = (policy) => advice.miss_ratio_by_size.map((row) => ({ x: row.size, y: row[policy] }));
  const datasets = [
    line("Default eviction", "main", curve("adaptive")),
    line("LRU", "second", curve("lru"), { pointStyle: "rect" }),
    line(inBytes ? "Lower bound" : "Optimum", "muted", curve("optimal"), { borderDash: [5, 4], pointRadius: 0 }),
  ];
  const chosen = advice.recommendation;
  if (chosen) {
    const point = { x: chosen.max_bytes ?? chosen.max_entries, y: 1 - chosen.hit_ratio };
    datasets.unshift(line("Recommended", "third", [point], { pointRadius: 7, pointStyle: "rectRot" }));
  }
  draw("by-size", sizeAxis("Limit"), "Miss ratio", datasets, (at) => `${percent(at.y)} at ${sizeText(at.x)}`);
}

function drawLifetimes() {
  const curve = (rule) =>
    advice.miss_ratio_by_lifetime
      .filter((row) => row.rule === rule && row.mean_size > 0)
      .map((row) => ({ x: row.mean_size, y: row.miss_ratio, seconds: row.seconds }));
  const datasets = [
    line("Learned", "main", curve("learned")),
    line("Idle TTL", "second", curve("idle_ttl"), { pointStyle: "rect" }),
    line("Fixed TTL", "muted", curve("ttl"), { pointStyle: "triangle" }),
  ];
  const describe = (at) => `${withUnit(at.seconds, SECONDS, " ")} gives ${percent(at.y)} on ${sizeText(at.x)}`;
  draw("by-lifetime", sizeAxis("Mean memory"), "Miss ratio", datasets, describe);
}

function drawTimeline() {
  const periods = advice.hit_ratio_over_time;
  const span = advice.log.span_seconds;
  const [unit, unitName] = span === null ? [1, "reads"] : unitFor(span / 3, SECONDS);
  let reads = 0;
  const places = periods.map((row) => (span === null ? (reads += row.reads) : row.start_seconds / unit));
  const curve = (cache) => periods.map((row, index) => ({ x: places[index], y: row[cache] }));
  const pointRadius = periods.length < 10 ? 3 : 0;
  const datasets = [line("No size limit", "muted", curve("unlimited"), { borderDash: [5, 4], pointRadius })];
  if (advice.recommendation) datasets.unshift(line("Recommended", "third", curve("recommended"), { pointRadius }));
  const xAxis = {
    type: "linear",
    title: { display: true, text: `From the start of the log (${unitName})` },
    ticks: { callback: (value) => withUnit(value, COUNTS), maxRotation: 0 },
  };
  draw("over-time", xAxis, "Hit ratio", datasets, (at) => `${percent(at.y)} at ${rounded(at.x)} ${unitName}`);
}

Chart.defaults.color = color("muted");
Chart.defaults.borderColor = color("line");
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
drawSizes();
if (advice.miss_ratio_by_lifetime.length > 0) drawLifetimes();
drawTimeline();
