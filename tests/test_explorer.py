"""report.html in a real browser. Every page is also checked for console errors and for requests."""

import json
import os
import shutil
import sqlite3
import zlib
from base64 import b64decode
from contextlib import closing
from datetime import timedelta

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright
from runs import EXAMPLE, START, files_in, retweeted, storyline_of, stream

import storyweave
from storyweave import exploring, shown

DAYS = {"strike": range(11), "trial": [0, 10], "flood": [2, 3], "comet": [10]}
NEWS = pl.concat([stream(DAYS), stream({"violin": [5]}, per_day=1)]).with_columns(
    outlet=pl.when(pl.col("story") == "flood").then(pl.lit("Courier")).otherwise(pl.lit("Wire")),
    url="https://news.example/" + pl.col("id"),
)
HOSTILE = "</script><img src=x onerror=window.broken=1><script>window.broken=1</script><!-- $style ${1}"


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if os.environ.get("STORYWEAVE_NEEDS_BROWSER") else pytest.skip)("No Chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    context, faults = browser.new_context(offline=True), []
    context.set_default_timeout(15_000)
    page = context.new_page()
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda sent: sent.url.endswith("/report.html") or faults.append(sent.url))

    def open_report(run, address=""):
        page.goto(f"{(run.folder / 'report.html').as_uri()}#{address}")
        page.locator("main > :visible").wait_for()
        return page

    open_report.faults = faults
    yield open_report
    context.close()
    assert faults == []


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return storyweave.fit(NEWS, tmp_path_factory.mktemp("run"))


def expect_lanes(page, *stories):
    expect(page.locator("#results li.lane h3")).to_contain_text(list(stories))
    expect(page.locator("#results li.lane")).to_have_count(len(stories))


def test_the_overview_marks_storylines_and_holds_back_single_documents(run, visit):
    page = visit(run)
    expect(page.locator("#summary")).to_contain_text("49 documents in 5 storylines")
    lanes = page.locator("li.lane")
    expect(lanes).to_have_count(4)
    for story, mark in {"strike": "long", "trial": "intermittent", "flood": "short", "comet": "new"}.items():
        expect(lanes.filter(has_text=f"of the {story}").locator(".badge")).to_have_text(mark)
    drawn = page.evaluate("Object.values(Chart.instances)[0].data.datasets[0].data")
    assert drawn == [3] * 11
    page.get_by_text("show 1 smaller").click()
    expect(lanes.last).to_contain_text("violin")
    expect(page.locator("#left-out")).to_have_text("Nothing was left out of this page.")


def test_the_latest_changes_are_those_of_an_update_which_writes_the_same_page(run, visit, tmp_path):
    is_latest = pl.col("date") >= START + timedelta(10)
    daily = storyweave.fit(NEWS.filter(~is_latest), tmp_path, export=())
    assert not (tmp_path / "report.html").exists()
    changes = daily.update(NEWS.filter(is_latest)).storylines
    assert files_in(tmp_path)["report.html"] == files_in(run.folder)["report.html"]
    page = visit(daily)
    assert {"new", "growing", "ended"} <= set(changes["change"])
    expect(page.locator(".card li")).to_have_count(len(changes))
    for change, storyline in changes.select("change", "storyline").rows():
        card = page.locator(".card", has=page.locator("h3", has_text=change))
        expect(card.locator(f"a[href*='{storyline}']")).to_be_visible()


def test_search_and_filters_are_kept_in_the_address(run, visit):
    page = visit(run)
    for query, found in {"VIÓLIN": ["violin"], "flood spokesman": ["flood"], "olin": [], "(": []}.items():
        page.get_by_label("Search").fill(query)
        expect_lanes(page, *found)
    page.get_by_text("clear the filters").click()
    expect(page.get_by_label("Search")).to_have_value("")
    page.get_by_label("From").fill("2024-03-04")
    page.get_by_label("To", exact=True).fill("2024-03-05")
    expect_lanes(page, "strike", "flood")
    expect(page.locator("li.lane").first).to_contain_text("6 of 33 documents")
    page.get_by_label("Source").select_option("Courier")
    page.reload()
    expect_lanes(page, "flood")
    page.get_by_label("Least documents").fill("4")
    expect_lanes(page)


def test_a_storyline_opens_by_click_with_its_events_documents_and_weights(run, visit):
    page = visit(run)
    page.locator("li.lane a").first.click()
    events = page.locator(".event")
    expect(events.locator(".date b")).to_have_text([f"{day} Mar 2024" for day in range(1, 12)])
    expect(events.first).to_contain_text("Strike Spokesman")
    expect(events.first).to_contain_text("Wire")
    links = events.locator("a.outside").evaluate_all("links => links.map(link => link.href)")
    assert sorted(links) == sorted(NEWS.filter(story="strike")["url"])
    keywords = page.locator("figure", has_text="Keywords").locator("canvas")
    learned, fixed = keywords.evaluate("canvas => Chart.getChart(canvas).data.datasets.map(set => set.data)")
    bars = run.plot_dependencies().axes[-1].patches
    assert learned + fixed == pytest.approx([100 * bar.get_height() for bar in bars], abs=0.06)
    page.go_back()
    expect(page.locator("#overview")).to_be_visible()


def test_the_keyboard_alone_finds_opens_and_leaves_a_storyline(run, visit):
    page = visit(run)
    page.keyboard.press("/")
    page.keyboard.type("flood")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator("article h1")).to_contain_text("flood")
    page.keyboard.type("jjk")
    expect(page.locator(".event h3").first).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("li.lane a")).to_be_focused()
    expect(page.get_by_label("Search")).to_have_value("flood")


def test_an_address_leads_to_its_storyline_even_after_a_merge(run, visit, tmp_path):
    strike, flood = storyline_of(run, "strike"), storyline_of(run, "flood")
    expect(visit(run, f"storyline={flood}").locator("article h1")).to_contain_text("flood")
    expect(visit(run, "storyline=constructor").locator("article h1")).to_have_text("No such storyline here")
    merged = storyweave.Run(shutil.copytree(run.folder, tmp_path / "merged"))
    with closing(sqlite3.connect(merged.folder / "run.sqlite")) as db, db:
        db.execute("INSERT INTO merges SELECT '', 'story', max(epoch), ?, ? FROM epochs", (flood, strike))
    merged.export()
    page = visit(merged, f"storyline={flood}")
    expect(page.locator("article > p.quiet")).to_contain_text(strike)
    expect(page.locator("aside")).to_contain_text(f"absorbed {flood}News of the flood")
    expect(visit(merged).locator(".card", has_text="1 merged")).to_contain_text("strike")


def test_markup_and_other_schemes_stay_inert(visit, tmp_path):
    urls = ["javascript:window.broken=1", " data:text/html,x", "//news.example", 'HTTP://news.example/"><b>']
    news = stream({"strike": [0]}, per_day=4).with_columns(
        title=pl.lit(HOSTILE), persons=pl.lit([HOSTILE]), source=pl.lit(HOSTILE), link=pl.Series(urls)
    )
    run = storyweave.fit(news, tmp_path, group_by="source")
    page = visit(run, f"q={HOSTILE}")
    page.locator("li.lane a").click()
    expect(page.locator("article h1")).to_have_text(HOSTILE)
    leaving = page.locator("a:not([href^='#'])").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    assert leaving == urls[-1:]
    assert page.locator("img").count() == 0 and page.evaluate("window.broken") is None


def test_the_policy_stops_foreign_scripts_and_any_loading(run, visit):
    page = visit(run)
    page.evaluate("""() => {
        window.stopped = [];
        addEventListener("securitypolicyviolation", (event) => stopped.push(event.effectiveDirective));
        document.body.append(Object.assign(document.createElement("script"), {text: "window.broken = 1"}));
        return fetch("data:,").catch(() => new Promise((done) => setTimeout(done, 100)));
    }""")
    assert page.evaluate("[stopped.sort(), window.broken]") == [["connect-src", "script-src-elem"], None]
    visit.faults.clear()


def test_other_scripts_on_a_phone(visit, tmp_path):
    titles = {"strike": "إضراب عمال العبّارات في الميناء!", "flood": "洪水淹没河谷" * 30, "comet": "x" * 199}
    news = stream(dict.fromkeys(titles, [0, 1])).with_columns(title=pl.col("story").replace(titles))
    page = visit(storyweave.fit(news, tmp_path))
    page.set_viewport_size({"width": 340, "height": 700})
    for query, story in {"الميناء": "strike", "河谷": "flood", "xxx": "comet"}.items():
        page.get_by_label("Search").fill(query)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        page.locator("li.lane a").click()
        expect(page.locator("article h1")).to_have_text(titles[story])
        expect(page.locator("article h1 bdi")).to_have_css("direction", "rtl" if story == "strike" else "ltr")
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        page.locator("#back").click()


@pytest.mark.parametrize(
    ("count", "choices"),
    [
        (0, {}),
        (1, {}),
        (16, {"granularity": "incident", "group_by": "feed"}),
        (16, {"granularity": "theme", "group_by": "feed", "batch_size": 7}),
        (16, {"model": "ddcrp"}),
        (16, {"epoch": "1m", "time_zone": "Asia/Kolkata"}),
    ],
)
def test_every_kind_of_run_shows_all_its_documents(count, choices, visit, tmp_path):
    news = retweeted(16).head(count if count < 2 else 99)
    run = storyweave.fit(news.drop("date") if "batch_size" in choices else news, tmp_path, **choices)
    page = visit(run, "size=1")
    expect(page.locator("li.lane")).to_have_count(len(run.storylines))
    for storyline, headline, size in run.storylines.select("storyline", "headline", "documents").rows()[:3]:
        visit(run, f"storyline={storyline}")
        expect(page.locator("article h1")).to_have_text(headline)
        page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        expect(page.locator(".event h3, .documents li")).to_have_count(size)
    if "model" in choices:
        expect(page.locator("aside h2").first).to_have_text("Timeline of posts")
        visit(run, "size=1").get_by_text("Timeline of posts").first.click()
        expect(page.locator("#results .timeline a")).to_have_text(run.timeline["headline"].to_list())


def test_the_levels_lead_to_each_other(visit, tmp_path):
    run = storyweave.fit(EXAMPLE, tmp_path / "incidents", granularity="incident")
    members = run.assignments.group_by("story").agg(pl.col("incident").unique())["incident"].to_list()
    incidents = sorted(max(members, key=len))
    page = visit(run, f"storyline={incidents[0]}")
    page.locator("section", has_text="Its story").locator("p a").first.click()
    expect(page.locator("li.lane")).to_have_count(len(incidents))

    run = storyweave.fit(EXAMPLE, tmp_path / "stories")
    story, incident, _ = run.assignments.group_by("story", "incident").len().sort("len", "incident").row(-1)
    sizes = run.assignments.filter(story=story)["incident"].unique_counts()
    parts = visit(run, f"storyline={story}").locator("aside section").first
    expect(parts).to_contain_text(f"{len(sizes)} incidents, {(sizes == 1).sum()} of them with one document.")
    expect(parts.locator("li")).to_have_count(int((sizes > 1).sum()))
    parts.locator(f"a[href$='part={incident}']").click()
    expect(page.get_by_text("show all")).to_be_visible()
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    expect(page.locator(".event h3, .documents li")).to_have_count(
        len(run.assignments.filter(incident=incident))
    )


def test_a_run_too_large_for_the_page_says_what_is_left_out(run, visit, tmp_path, monkeypatch):
    large = storyweave.Run(shutil.copytree(run.folder, tmp_path / "large"))
    monkeypatch.setattr(exploring, "DATA_BYTES", 20_000)
    monkeypatch.setattr(exploring, "PACKED_BYTES", 2000)
    monkeypatch.setattr(shown, "_MOST_CELLS", 1)
    large.export()
    page = visit(large)
    data = page.locator("#data").text_content()
    assert len(data) <= 2000
    tables = json.loads(zlib.decompress(b64decode(data)))["tables"]
    for name, count in {"storylines": 5, "events": len(run.events), "documents": len(NEWS)}.items():
        assert 0 < (kept := len(tables[name]["rows"])) < count
        expect(page.locator("#left-out")).to_contain_text(f"{count - kept} {name}")
    expect(page.locator("#left-out")).to_contain_text("2 sources")
    expect(page.locator("li.lane").first).to_contain_text("33 documents")
    page.locator("li.lane a").first.click()
    expect(page.locator("article")).to_contain_text("of its documents are left out of this page")


def test_a_late_document_shows_without_an_event(run, visit, tmp_path):
    grown = storyweave.Run(shutil.copytree(run.folder, tmp_path / "grown"))
    assert grown.update(stream({"eclipse": [1]}, per_day=1)).late == 1
    page = visit(grown, "q=eclipse")
    page.locator("li.lane a").click()
    expect(page.locator(".event")).to_have_text("2 Mar 2024News of the eclipse, day 1arrived late")


def test_a_file_named_as_the_report_is_never_replaced_unasked_nor_left_stale(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(storyweave.RunError, match="report.html would be replaced"):
        storyweave.fit(NEWS.clear(), tmp_path)
    storyweave.fit(NEWS.clear(), tmp_path, overwrite=True, export=())
    assert not (tmp_path / "report.html").exists()
