from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vsmemory.text.dates import find_periods

NEW_YORK = ZoneInfo("America/New_York")
WEDNESDAY = datetime(2025, 6, 18, 15, tzinfo=NEW_YORK)

# Each key is a period's first day and its length in days; each value holds ways to name it.
PHRASES = {
    ("2025-03-04", 1): "2025-03-04|2025-03-04T10:00|2025/3/4|4 March 2025|March 4th, 2025|4th of March|Mar 4"
    "|on march 4 then|during March 4|Mar. 4,2025|2025年3月4日|2025 年 3 月 4 号|3月4日|三月四号",
    ("2025-03-01", 31): "March 2025|in March|in march 2025|last March|三月|三月份|3 months ago",
    ("2024-03-01", 31): "March last year|去年三月|二零二四年三月",
    ("2024-12-25", 1): "December 25|十二月二十五日",
    ("2024-02-29", 1): "Feb 29",
    ("2023-12-29", 1): "29.12.2023|12/29/2023|on Friday, December 29, 2023",
    ("2024-01-01", 366): "in 2024|last year|a year ago|2024年|去年",
    ("2023-01-01", 365): "前年|两年前",
    ("2025-01-01", 365): "this year|今年",
    ("2024-06-01", 92): "summer 2024|in the summer of 2024",
    ("2023-05-01", 7): "first week of May 2023",
    ("2023-05-25", 7): "the last week of May 2023",
    ("2025-03-01", 10): "early March",
    ("2025-03-11", 10): "in mid-March",
    ("2025-03-21", 11): "late March",
    ("2025-06-18", 1): "today|this morning|tonight|on Wednesday|今天|今早",
    ("2025-06-17", 1): "Yesterday|last night|昨天|昨晚|我yesterday说的",
    ("2025-06-16", 1): "the day before yesterday|前天|这周一",
    ("2025-06-15", 1): "3 days ago|大前天|三天前|上周日",
    ("2025-06-13", 1): "last Friday|on Friday|Friday last week|周五|上周五|上个礼拜五|查一下周五的记录",
    ("2025-06-11", 1): "last Wednesday",
    ("2025-06-16", 7): "this week|这周",
    ("2025-06-09", 7): "last week|上周|上星期|上周一起吃饭|上周天气",
    ("2025-06-02", 7): "two weeks ago|两周前|上上周",
    ("2025-06-14", 2): "last weekend|上周末",
    ("2025-06-01", 30): "this month|in June|这个月",
    ("2025-05-01", 31): "last month|a month ago|in May|上个月",
    ("2025-05-05", 1): "上个月5号",
    ("2025-04-01", 30): "两个月前",
    ("2025-06-15", 4): "past 3 days|in the last three days|最近三天",
}
FRAGMENTS = "0|4|29|999|2024|-|/| |May|last|week|days|ago|past|on|Friday|十|两|年|月|日|天|前|上|下|周|最近"


def days(text: str) -> list[tuple[str, int]]:
    return [(p.start.date().isoformat(), (p.end - p.start).days) for p in find_periods(text, WEDNESDAY)]


@pytest.mark.parametrize(
    ("text", "period"), [(text, period) for period, texts in PHRASES.items() for text in texts.split("|")]
)
def test_a_phrase_names_exactly_its_period(text: str, period: tuple[str, int]) -> None:
    assert days(text) == [period]


def test_full_width_digits_are_digits() -> None:
    assert days("\uff13月\uff14日") == [("2025-03-04", 1)]


def test_an_ambiguous_numeric_date_gives_both_readings() -> None:
    assert days("3/4/2024") == [("2024-03-04", 1), ("2024-04-03", 1)]


def test_periods_come_once_each_in_order_of_mention() -> None:
    assert days("today, Mar 4 or 今天") == [("2025-06-18", 1), ("2025-03-04", 1)]


@pytest.mark.parametrize(
    "text", ["tomorrow", "next week", "on Friday next week", "2031-01-01", "下周五", "明年3月4日", "后天"]
)
def test_the_future_gives_nothing(text: str) -> None:
    assert days(text) == []


@pytest.mark.parametrize("text", ["30 February 2025", "in February 30", "2025-13-01", "2025年2月30日", "13月"])
def test_an_impossible_date_gives_nothing(text: str) -> None:
    assert days(text) == []


@pytest.mark.parametrize(
    "text",
    [
        *("these 2 may be wrong", "May I ask", "we march 10 miles", "April told June", "in April's car"),
        *("I gave June 20 dollars", "QP-2024", "1.2.2024.5", "2000 dollars", "in 2000 steps"),
        *("my last year of school", "三个月", "以前天天", "目前天气", "如今年轻人", "一周三次", "五月天"),
    ],
)
def test_words_that_only_look_like_dates_give_nothing(text: str) -> None:
    assert days(text) == []


def test_yesterday_follows_the_local_clock_across_a_daylight_saving_change() -> None:
    [period] = find_periods("yesterday", datetime(2025, 3, 10, 0, 30, tzinfo=NEW_YORK))
    assert period.start == datetime(2025, 3, 9, tzinfo=NEW_YORK)
    assert period.end.astimezone(UTC) - period.start.astimezone(UTC) == timedelta(hours=23)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text() | st.lists(st.sampled_from(FRAGMENTS.split("|"))).map("".join))
def test_any_text_gives_only_nonempty_periods_that_have_begun(text: str) -> None:
    for period in find_periods(text, WEDNESDAY):
        assert period.start < period.end
        assert period.start <= WEDNESDAY
