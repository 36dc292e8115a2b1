// Where the reader left the overview, to return there.
const overview = { address: "#", scroll: 0, opened: null };
let shownStoryline = null;

function show() {
  const filters = state();
  const wasInOverview = !byId("overview").hidden;
  if (wasInOverview && filters.storyline) Object.assign(overview, { scroll: scrollY, opened: filters.storyline });
  byId("overview").hidden = Boolean(filters.storyline);
  byId("storyline").hidden = !filters.storyline;
  if (filters.storyline) {
    showStoryline(filters);
    drawCharts();
    byId("storyline").querySelector("h1").focus();
    // A link within a storyline's page chooses among its events.
    if (!wasInOverview && filters.storyline === shownStoryline) document.querySelector(".columns")?.scrollIntoView();
    else scrollTo(0, 0);
    shownStoryline = filters.storyline;
    return;
  }
  const isReturn = !wasInOverview && overview.address === address(filters);
  overview.address = address(filters);
  showOverview(filters);
  drawCharts();
  if (isReturn) {
    const isOpened = (stop) => new URLSearchParams(stop.hash.slice(1)).get("storyline") === overview.opened;
    [...byId("results").querySelectorAll("a.stop")].findLast(isOpened)?.focus();
  }
  if (!wasInOverview) scrollTo(0, isReturn ? overview.scroll : 0);
}

function moveFocus(by) {
  const stops = [...document.querySelectorAll(".stop")].filter((stop) => stop.offsetParent);
  stops[Math.max(0, stops.indexOf(document.activeElement.closest(".stop")) + by)]?.focus();
}

function focusSearch() {
  if (state().storyline) history.pushState(null, "", overview.address);
  show();
  form.elements.q.select();
}

const KEYS = new Map([
  ["/", focusSearch],
  ["j", () => moveFocus(1)],
  ["k", () => moveFocus(-1)],
  ["Escape", () => location.assign(state().storyline ? overview.address : "#")],
]);

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target === form.elements.q && event.key === "Enter") {
    event.preventDefault();
    byId("results").querySelector(".stop")?.focus();
  } else if (!form.contains(event.target) && KEYS.has(event.key)) {
    event.preventDefault();
    KEYS.get(event.key)();
  }
});
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", ({ target }) => {
  history.replaceState(null, "", address({ ...state(), [target.name]: target.value }));
  show();
});
addEventListener("hashchange", show);
history.scrollRestoration = "manual";
prepareOverview();
show();
