"""Find the past days, weeks, months and years that a query names, in English or Chinese."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

_Span = tuple[date, date]
_Reader = Callable[[dict[str, str], date], Iterator[_Span]]


@dataclass(frozen=True)
class Period:
    """A stretch of time between two aware moments, including `start` and excluding `end`."""

    start: datetime
    end: datetime


def find_periods(text: str, now: datetime, latest: datetime | None = None) -> list[Period]:
    """Return the periods that `text` names, in order of mention, on the calendar of `now`'s zone.

    A date without a year is its last occurrence up to `latest`, or up to `now`.
    """
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    lowered = text.lower()
    rules = [rule for cue, group in _RULES if cue.search(lowered) for rule in group]
    matches = [(match, read) for pattern, read in rules for match in pattern.finditer(text)]
    claimed = bytearray(len(text))
    found: list[tuple[int, _Span]] = []
    for match, read in sorted(matches, key=lambda pair: -len(pair[0][0])):
        if any(claimed[match.start() : match.end()]):
            continue
        # An impossible date keeps its claim, or "30 February 2025" would be read as "February 2025".
        claimed[match.start() : match.end()] = b"\1" * len(match[0])
        fields = {name: value.lower() for name, value in match.groupdict().items() if value}
        anchor = latest if latest and read is _calendar and "step" not in fields else now
        with suppress(ValueError, OverflowError):
            found += [(match.start(), span) for span in read(fields, min(anchor, now).date())]
    spans = dict.fromkeys(span for _, span in sorted(found) if span[0] <= now.date())
    return [Period(*(datetime.combine(day, time(), now.tzinfo) for day in span)) for span in spans]


def _numbered(words: str, first: int) -> dict[str, int]:
    return {word: n for n, synonyms in enumerate(words.split(), first) for word in synonyms.split("|")}


_MONTHS = "january|jan february|feb march|mar april|apr may june|jun july|jul august|aug"
_MONTHS += " september|sept|sep october|oct november|nov december|dec"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday|日|天"
_COUNTS = "one|an|a two three four five six seven eight nine ten eleven twelve"
_NUMBERS = _numbered(_MONTHS, 1) | _numbered(_WEEKDAYS, 1) | _numbered(_COUNTS, 1)
_DIGITS = str.maketrans("〇零一二两三四五六七八九", "001223456789")
_STEPS_BACK = _numbered("后|下下 next|明|下 this|today|tonight|今|这|本 last|yesterday|昨|去|上", -2)
_STEPS_BACK |= _numbered("before|前|上上 大前", 2)
_DAYS_IN = {"day": 1, "天": 1, "week": 7, "周": 7, "星期": 7, "礼拜": 7}
_MONTHS_IN = {"month": 1, "月": 1, "year": 12, "年": 12}
_SEASON_STARTS = {"spring": [3], "summer": [6], "autumn": [9], "fall": [9], "winter": [0, 12]}
_PARTS = {"early": (0, 10), "mid": (10, 20), "late": (20, 31), "first": (0, 7), "last": (-7, 31)}


def _number(word: str) -> int:
    tens, ten, ones = word.translate(_DIGITS).partition("十")
    return _NUMBERS.get(word) or (int(tens or 1) * 10 + int(ones or 0) if ten else int(tens))


def _months(year: int, month: int, count: int) -> _Span:
    """Span `count` months from `month`, which may lie outside 1 to 12."""
    start, end = (date(year + m // 12, m % 12 + 1, 1) for m in (month - 1, month - 1 + count))
    return start, end


def _days(start: date, count: int) -> _Span:
    return start, start + timedelta(count)


def _in_year(fields: dict[str, str], year: int) -> _Span:
    if "month" not in fields:
        return _months(year, 1, 12)
    first = date(year, _number(fields["month"]), 1)
    if "day" in fields:
        return _days(first.replace(day=_number(fields["day"])), 1)
    length = (_months(year, first.month, 1)[1] - first).days
    days = range(length)[slice(*_PARTS.get(fields.get("part", ""), (0, length)))]
    return _days(first + timedelta(days.start), len(days))


def _calendar(fields: dict[str, str], today: date) -> Iterator[_Span]:
    """Read a year, month or date; without a year, take its latest occurrence."""
    if "year" in fields:
        yield _in_year(fields, _number(fields["year"]))
    elif "step" in fields:
        yield _in_year(fields, today.year - _STEPS_BACK[fields["step"]])
    else:
        for year in range(today.year, today.year - 9, -1):  # 29 February can be eight years back
            with suppress(ValueError):
                span = _in_year(fields, year)
                if span[1 if "ended" in fields else 0] <= today:
                    yield span
                    return


def _either_order(fields: dict[str, str], today: date) -> Iterator[_Span]:
    for day, month in (("a", "b"), ("b", "a")):
        with suppress(ValueError):
            yield _days(date(int(fields["year"]), int(fields[month]), int(fields[day])), 1)


def _season(fields: dict[str, str], today: date) -> Iterator[_Span]:
    """Read a northern season; a year has two winters, one at each end."""
    return (_months(int(fields["year"]), month, 3) for month in _SEASON_STARTS[fields["season"]])


def _relative(fields: dict[str, str], today: date) -> Iterator[_Span]:
    """Read a day, week, month or year counted back from this one, or a named part of it."""
    back = _number(fields["count"]) if "count" in fields else _STEPS_BACK[fields["step"]]
    unit = fields.get("unit", "day")
    monday = today - timedelta(today.weekday(), weeks=back)
    if "weekday" in fields:
        yield _days(monday + timedelta(_number(fields["weekday"]) - 1), 1)
    elif "weekend" in fields:
        yield _days(monday + timedelta(5), 2)
    elif unit in _DAYS_IN:
        yield _days(monday, 7) if _DAYS_IN[unit] == 7 else _days(today - timedelta(back), 1)
    elif _MONTHS_IN[unit] == 12:
        yield _months(today.year - back, 1, 12)
    else:
        month = _months(today.year, today.month - back, 1)
        yield _days(month[0].replace(day=_number(fields["day"])), 1) if "day" in fields else month


def _weekday(fields: dict[str, str], today: date) -> Iterator[_Span]:
    back = (today.isoweekday() - _number(fields["weekday"])) % 7
    yield _days(today - timedelta(7 if back == 0 and "ended" in fields else back), 1)


def _recent(fields: dict[str, str], today: date) -> Iterator[_Span]:
    unit = fields["unit"]
    back = _number(fields.get("count", "1")) * (_DAYS_IN.get(unit) or round(_MONTHS_IN[unit] * 30.44))
    yield _days(today - timedelta(back), back + 1)


def _compile(edges: str, *rules: tuple[str, _Reader]) -> list[tuple[re.Pattern[str], _Reader]]:
    # With re.ASCII a Chinese character counts as a word boundary, so the languages can mix.
    return [(re.compile(edges.format(pattern), re.ASCII | re.IGNORECASE), read) for pattern, read in rules]


# Every repetition below is bounded, which keeps matching linear in the length of the text.
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_NAME = rf"(?:{_MONTHS.replace(' ', '|')})"
_MONTH = rf"(?P<month>{_NAME})\b(?!['\u2019]s)"
_NO_AMOUNT = r"(?![.,:/-]\d|%| (?:dollar|euro|buck|people|mile|km|time|minute|hour|day|word|byte|step)s?\b)"
_DAY = rf"(?P<day>\d\d?)(?:st|nd|rd|th)?\b(?:(?=,\d{{4}})|{_NO_AMOUNT})"
_OF_YEAR = rf"(?:\.?(?:, ?| of | )(?:{_YEAR}\b{_NO_AMOUNT}|(?P<step>last|this|next) year))"
_NO_VERB = r"(?!(?<!on )(?-i:\w{1,4} (?:may|march) (?!last|this)[a-z]|(?:may|march) \d\d? [a-z]))"
_WEEKDAY = rf"(?P<weekday>{_WEEKDAYS.replace(' ', '|')})"
_A_DATE = rf"(?:{_NAME}\.? \d|\d\w{{0,3}} {_NAME})"
_COUNT = rf"(?P<count>\d{{1,3}}|{_COUNTS.replace(' ', '|')})"
_UNIT = "(?P<unit>day|week|month|year)s?"
_NUMERIC = _compile(
    r"(?<![\w$#])(?<!\w[./-])(?:{})(?:(?=T\d)|(?!\w|[./-]\d))",
    (rf"{_YEAR}(?P<mark>[./-])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)", _calendar),
    (rf"(?P<a>\d\d?)(?P<mark>[./-])(?P<b>\d\d?)(?P=mark){_YEAR}", _either_order),
    (rf"(?:(?<=\bin )|(?<=\bduring )){_YEAR}{_NO_AMOUNT}", _calendar),
    (rf"(?P<season>{'|'.join(_SEASON_STARTS)}) (?:of )?{_YEAR}{_NO_AMOUNT}", _season),
)
_NAMED_MONTH = _compile(
    r"\b(?<!\d[.,:])(?:{})\b",
    (rf"(?=\d){_NO_VERB}{_DAY} (?:of )?{_MONTH}{_OF_YEAR}?", _calendar),
    (rf"(?={_NAME}){_NO_VERB}{_MONTH}\.? (?:the )?{_DAY}{_OF_YEAR}?", _calendar),
    (rf"{_MONTH}{_OF_YEAR}", _calendar),
    (rf"(?:(?<=\bin )|(?<=\bduring )|(?P<ended>last )){_MONTH}(?! \d\d?(?:st|nd|rd|th)?\b)", _calendar),
    (rf"(?P<part>{'|'.join(_PARTS)})(?: week of |(?<!st)(?: in |[ -])){_MONTH}{_OF_YEAR}?", _calendar),
)
_ENGLISH = _compile(
    r"\b(?<!\d[.,])(?:{})\b",
    (r"(?P<step>today|tonight|yesterday)", _relative),
    (r"day (?P<step>before) yesterday", _relative),
    (r"(?P<step>this|last) (?:morning|afternoon|evening|night)(?! of\b)", _relative),
    (r"(?P<step>this|last) (?:(?P<weekend>weekend)|(?P<unit>week|month|year))(?! of\b)", _relative),
    (rf"{_WEEKDAY} (?:of )?(?P<step>this|last|next) week", _relative),
    (rf"(?:on|(?P<ended>last|this past)) {_WEEKDAY}(?! of\b|,? {_A_DATE})", _weekday),
    (rf"{_COUNT} {_UNIT} ago", _relative),
    (rf"(?:past|the last|last(?= \w{{1,6}} \w{{3,5}}s\b)) (?:{_COUNT} )?{_UNIT}(?! of\b)", _recent),
)
_N = "[0-9〇零一二两三四五六七八九十]"
# The look-arounds keep out words that only share a character with a date: 目前|天气, 上周|一起.
_ZH_STEP = "(?P<step>大前|(?<![以之目当提从此先眼])前|(?<![如至])今|(?<![过失])去|昨|明|(?<![以之最然])后)"
_ZH_YEAR = rf"(?:(?<!{_N})(?P<year>(?:19|20|一九|二[〇零]){_N}{{2}})|{_ZH_STEP}) ?年"
_ZH_DAY = rf"(?: ?(?P<day>{_N}{{1,3}}) ?[日号])"
_ZH_SHIFT = "(?P<step>上上|下下|(?<![马晚早加以])上|(?<!一)下|这|(?<![基成版])本)个?"
_ZH_WEEK = "(?:周(?![围边期年])|星期|礼拜)"
_ZH_WEEKDAY = "(?P<weekday>[一二三四五六日天])(?![次个些]|(?<=一)[起直共般定]|(?<=天)[气天]|(?<=日)[程记报])"
_ZH_AMOUNT = rf"(?<!{_N})(?P<count>{_N}{{1,3}}) ?个?(?P<unit>天|周|星期|礼拜|月|年)"
_CHINESE = _compile(
    "{}",
    (rf"(?:{_ZH_YEAR}的? ?|(?<!{_N}))(?P<month>{_N}{{1,2}}) ?月(?!天(?!气)){_ZH_DAY}?", _calendar),
    (_ZH_YEAR, _calendar),
    (rf"{_ZH_STEP}(?<!去)(?:天|(?<=[今昨])[日早晚夜])", _relative),
    (rf"{_ZH_SHIFT}(?P<unit>{_ZH_WEEK})(?:(?P<weekend>末|的?周末)|{_ZH_WEEKDAY})?", _relative),
    (rf"{_ZH_SHIFT}(?P<unit>月)(?![亮饼]){_ZH_DAY}?", _relative),
    (rf"(?<![每0-9一两三四五六七八九])(?<!每个){_ZH_WEEK}{_ZH_WEEKDAY}", _weekday),
    (rf"(?<![年月第]){_ZH_AMOUNT}[以之]?前", _relative),
    (rf"(?:最近|过去的?|(?<![将接附])近) ?{_ZH_AMOUNT}", _recent),
)
# Most queries name no time, and one cheap search spares them a whole group of rules.
_RULES = [
    (re.compile(r"19\d\d|20\d\d"), _NUMERIC),
    (re.compile(rf"\b{_NAME}\b", re.ASCII), _NAMED_MONTH),
    (re.compile("day|night|week|month|year|morning|afternoon|evening"), _ENGLISH),
    (re.compile("[今昨天周期拜月年]"), _CHINESE),
]
