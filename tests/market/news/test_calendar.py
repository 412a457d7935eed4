"""The economic calendar: blackouts, and that unknown is never clear."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from market.clock import ManualClock
from market.news.calendar import Calendar, Event, Outlook
from tests.markets import NOW
from tests.shared import SHARED, needs_shared

TRADE = "/trade SOL long stop 95 target 110"


def week(at="2027-01-05T08:30:00-05:00", **changes):
    return json.dumps([{"title": "CPI m/m", "country": "USD", "date": at, "impact": "High"} | changes])


@pytest.fixture
def clock():
    return ManualClock(NOW)


@pytest.fixture
def calendar(pages, tmp_path, clock):
    return Calendar(f"{pages.url}/week", tmp_path / "week.json", clock)


@needs_shared
async def test_the_real_feed_gives_the_us_releases_in_utc(pages, calendar, clock):
    pages.pages["/week"] = (SHARED / "feeds/ff_calendar_thisweek.json").read_bytes()
    clock.time = datetime(2026, 2, 9, tzinfo=UTC)
    await calendar.refresh()
    outlook = calendar.outlook()
    events = outlook.between(clock.time, clock.time + timedelta(days=7))
    assert not outlook.unknown
    assert Event(datetime(2026, 2, 11, 13, 30, tzinfo=UTC), "Non-Farm Employment Change") in events
    assert "Lower House Elections" not in [event.title for event in events]


@pytest.mark.parametrize(
    ("page", "why"),
    [
        ("<html>Rate limited</html>", "something else"),
        (week("2027-01-05T08:30:00"), "something else"),
        ("", "something else"),
        ("[]", "empty"),
        ((429, ""), "429"),
        (week("2026-12-31T08:30:00-05:00"), "this week"),
    ],
)
async def test_a_bad_feed_is_unknown_and_is_not_pestered(pages, calendar, page, why):
    pages.pages["/week"] = page
    await calendar.refresh()
    await calendar.refresh()
    assert why in calendar.outlook().unknown
    assert len(pages.requests) == 1


async def test_a_good_copy_serves_through_a_restart_and_an_outage_until_it_is_stale(
    pages, calendar, clock, tmp_path
):
    pages.pages["/week"] = week()
    await calendar.refresh()
    pages.pages["/week"] = "<html></html>"
    restarted = Calendar(f"{pages.url}/week", tmp_path / "week.json", clock)
    for hours, unknown in ((2, False), (23, True)):
        clock.time += timedelta(hours=hours)
        await restarted.refresh()
        assert bool(restarted.outlook().unknown) is unknown
        assert "CPI m/m" in [event.title for event in restarted.outlook().events]


@pytest.mark.parametrize(
    ("title", "seconds", "barred"),
    [
        ("CPI m/m", -1801, False),
        ("CPI m/m", -1800, True),
        ("CPI m/m", 1800, True),
        ("CPI m/m", 1801, False),
        ("Federal Funds Rate", 5400, True),
        ("Federal Funds Rate", 5401, False),
    ],
)
def test_the_edges_of_a_blackout(title, seconds, barred):
    assert bool(Outlook((Event(NOW, title),)).blackout(NOW + timedelta(seconds=seconds))) is barred


@pytest.mark.parametrize("statement", ["2027-01-27T19:00Z", "2027-06-09T18:00Z"])
def test_fomc_decisions_need_no_feed_in_winter_or_summer(calendar, statement):
    at = datetime.fromisoformat(statement)
    assert calendar.outlook().blackout(at).at == at


async def test_a_blackout_refuses_a_trade_before_any_model_is_asked(idle_chat, pages, models):
    pages.pages["/week"] = week("2027-01-05T07:30:00-05:00")
    chat = await idle_chat.start(agents=True, calendar_url=f"{pages.url}/week")
    await chat.tick()
    assert "Blackout for CPI m/m until 08:00" in (await chat.send(TRADE)).text
    assert models.asked == []


async def test_an_unreadable_calendar_is_shown_on_the_card_and_to_compliance(idle_chat, pages, models):
    pages.pages["/week"] = "<html></html>"
    chat = await idle_chat.start(agents=True, calendar_url=f"{pages.url}/week")
    await chat.tick()
    assert "calendar unknown" in (await chat.send(TRADE)).text
    assert "could not be read" in models.of("Clearance")[0].prompt


@pytest.mark.parametrize("page", [week(), "[]"])
async def test_a_clock_put_back_does_not_stop_the_reading(pages, calendar, clock, page):
    pages.pages["/week"] = page
    await calendar.refresh()
    clock.time -= timedelta(hours=5)
    await calendar.refresh()
    assert len(pages.requests) == 2


@pytest.mark.parametrize(("release", "warned"), [("08:00", True), ("19:30", False)])
async def test_a_card_warns_of_a_blackout_that_begins_before_it_expires(idle_chat, pages, release, warned):
    pages.pages["/week"] = week(f"2027-01-05T{release}:00-05:00")
    chat = await idle_chat.start(calendar_url=f"{pages.url}/week")
    await chat.tick()
    card = await chat.send(TRADE)
    assert ("Blackout" in card.text, "Blackout from 07:30: CPI m/m" in card.text) == (warned, warned)


CPI = json.loads(week("2027-01-05T07:30:00-05:00"))[0]
JOBS = CPI | {"title": "Payrolls", "date": "2027-01-08T08:30:00-05:00"}


@pytest.mark.parametrize(
    ("row", "missing"),
    [
        ({"title": "Payrolls", "country": "USD", "impact": "High"}, "Payrolls has no usable date"),
        *[
            (JOBS | {"date": date}, "Payrolls has no usable date")
            for date in ("", None, "Tentative", "2027-01-08", "2027-01-08T08:30:00", 0, "9999-12-31T00:00Z")
        ],
        (JOBS | {"impact": None}, "Payrolls has no usable impact"),
        (JOBS | {"country": 840}, "Payrolls has no usable country"),
        (None, "a row has no usable date"),
        (JOBS | {"title": None}, ""),
        (JOBS | {"date": "", "country": "JPY"}, ""),
        (JOBS | {"date": "", "impact": "Holiday"}, ""),
    ],
)
async def test_a_bad_row_costs_only_itself(pages, calendar, clock, tmp_path, row, missing):
    pages.pages["/week"] = json.dumps([row, CPI])
    await calendar.refresh()
    clock.time += timedelta(minutes=15)
    restarted = Calendar(f"{pages.url}/week", tmp_path / "week.json", clock)
    await restarted.refresh()
    for outlook in (calendar.outlook(), restarted.outlook()):
        assert outlook.blackout(datetime.fromisoformat(CPI["date"])).title == "CPI m/m"
        assert outlook.unknown == missing
    assert len(pages.requests) == 1


async def test_an_incomplete_calendar_says_so_and_still_bars_entries(idle_chat, pages):
    pages.pages["/week"] = json.dumps([JOBS | {"date": ""}, CPI | {"date": "2027-01-05T08:00:00-05:00"}])
    chat = await idle_chat.start(calendar_url=f"{pages.url}/week")
    await chat.tick()
    card = (await chat.send(TRADE)).text
    assert "calendar incomplete" in card and "Blackout from 07:30: CPI m/m" in card
    assert "incomplete: Payrolls has no usable date" in (await chat.send("/calendar")).text
    assert "incomplete" in (await chat.send("/status")).text
