// Okabe and Ito's colours, without their green: they stay apart with any common colour blindness.
const COLOURS = ["#0072b2", "#e69f00", "#56b4e9", "#cc79a7", "#d55e00", "#2b2b2b"];
const GREY = "#c9ced4";
const MOST_BARS = 120;

Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, color: "#555d66" });
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.plugins.legend.display = false;

// Chart.js measures its canvas, so charts are drawn once their view is in the page.
let waiting = [];
function drawCharts() {
  for (const drawn of Object.values(Chart.instances)) drawn.destroy();
  for (const [canvas, configuration] of waiting) new Chart(canvas, configuration);
  waiting = [];
}

function barChart(description, labels, datasets, options) {
  const canvas = h("canvas", { role: "img", "aria-label": description });
  waiting.push([canvas, { type: "bar", data: { labels, datasets }, options }]);
  return h("div.chart", canvas);
}

const barWidth = ([first, last], most = MOST_BARS) => Math.ceil((last - first + 1) / most);

function bars(counts, range, most) {
  const width = barWidth(range, most);
  const heights = Array(Math.ceil((range[1] - range[0] + 1) / width)).fill(0);
  for (const [period, count] of counts) heights[Math.floor((period - range[0]) / width)] += count;
  return heights;
}

// Stacked volume. Each series has a `label`, a `colour`, `counts` by period and perhaps an `href`.
function volumeChart(series, range) {
  const width = barWidth(range);
  const epochs = width * about.epochs_per_period;
  const datasets = series.map(({ label, colour, counts }) => ({
    label: label.length > 60 ? `${label.slice(0, 60)}…` : label,
    backgroundColor: colour,
    data: bars(counts, range),
    categoryPercentage: 1,
    maxBarThickness: 70,
  }));
  const labels = datasets[0].data.map((_, bar) => when(about.periods[range[0] + bar * width]));
  const title = `Documents per ${epochs > 1 ? counted(epochs, epochNoun) : epochNoun}`;
  return barChart(title, labels, datasets, {
    scales: {
      x: { stacked: true, grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 40 } },
      y: { stacked: true, title: { display: true, text: title }, ticks: { precision: 0, maxTicksLimit: 5 } },
    },
    onClick(_, [bar]) {
      const href = series[bar?.datasetIndex]?.href;
      if (href) setTimeout(() => location.assign(href)); // after Chart.js has finished with the click
    },
  });
}

function weightsChart({ channel, learned, fixed }) {
  const datasets = [
    { label: "Learned", data: learned, backgroundColor: COLOURS[0] },
    { label: "Fixed decay", data: fixed, backgroundColor: COLOURS[1] },
  ];
  const description = `${channel}: learned ${learned.join(", ")}; fixed decay ${fixed.join(", ")} percent`;
  const scales = {
    x: { grid: { display: false }, title: { display: true, text: `Lag (${epochNoun})` }, ticks: { maxRotation: 0 } },
    y: { ticks: { callback: (value) => `${value}%`, maxTicksLimit: 4 } },
  };
  const lags = learned.map((_, lag) => lag + 1);
  return h("figure", h("figcaption", capitalised(channel)), barChart(description, lags, datasets, { scales }));
}

function swatch(colour) {
  const element = h("span.swatch");
  element.style.background = colour;
  return element;
}
