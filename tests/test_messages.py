import json
from dataclasses import dataclass
from datetime import UTC, date, datetime
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, ChatMessage, HumanMessage

from vsmemory import InvalidInputError, LimitError, Scope
from vsmemory.messages import parse_messages, parse_metadata, parse_time

NOW, SHANGHAI = datetime(2025, 6, 1, tzinfo=UTC), ZoneInfo("Asia/Shanghai")
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def parse(messages):
    return parse_messages(Scope("default", None, "c1"), messages, NOW, UTC)


def spoken(messages):
    return [(message.role, message.content) for message in parse(messages)]


@pytest.mark.parametrize(
    "form",
    ["Hi", ("user", "Hi"), {"role": "human", "content": "Hi"}, HumanMessage("Hi"), ChatMessage("Hi", role="user")],
)
def test_a_message_may_come_in_any_form_alone_or_among_others(form):
    assert spoken(form) == spoken([form]) == spoken(iter([form])) == [("user", "Hi")]


def test_only_text_blocks_are_kept():
    user = HumanMessage([{"type": "text", "text": "Look"}, IMAGE, "at this"])
    reply = AIMessage([{"type": "reasoning", "reasoning": "Hm"}, {"type": "text", "text": "A c"}, "at"])
    assert spoken([user, reply, HumanMessage([IMAGE])]) == [("user", "Look\nat this"), ("assistant", "A cat")]


@pytest.mark.parametrize(
    "wrong",
    [
        None,
        [42],
        ("narrator", "secret"),
        {"content": "secret"},
        *({"role": "user", "content": "secret"} | extra for extra in [{"timestamp": "secret"}, {"id": " "}]),
        *({"role": "user", "content": "secret", key: [1]} for key in ("tags", "metadata")),
    ],
)
def test_a_malformed_message_is_refused_without_being_quoted(wrong):
    with pytest.raises(InvalidInputError) as refusal:
        parse(wrong)
    assert "secret" not in str(refusal.value)


def test_the_callers_message_is_left_as_it_was():
    message = HumanMessage("a\0", additional_kwargs={"metadata": {"k": ["\0"]}})
    before = message.model_copy(deep=True)
    parse(message)
    assert message == before


@pytest.mark.parametrize(
    "value", ["2025-03-03T16:00:00Z", "2025-03-04 01:00+09:00", "2025-03-04", date(2025, 3, 4), datetime(2025, 3, 4)]
)
def test_a_time_is_in_its_own_zone_or_else_the_given_one(value):
    assert parse_time(value, SHANGHAI).isoformat() == "2025-03-03T16:00:00+00:00"


def test_dates_and_uuids_in_metadata_become_text():
    metadata = parse_metadata({"day": date(2025, 3, 4), 7: (UUID(int=1),)})
    assert metadata == {"day": "2025-03-04", "7": [str(UUID(int=1))]}


@pytest.mark.parametrize("value", [float("nan"), object()], ids=["nan", "object"])
def test_metadata_that_json_cannot_hold_is_refused(value):
    with pytest.raises(InvalidInputError, match="JSON"):
        parse_metadata({"value": value})


def test_metadata_that_holds_itself_is_refused():
    metadata = {}
    metadata["self"] = metadata
    with pytest.raises(LimitError, match="32 levels"):
        parse_metadata(metadata)


@dataclass
class Note:
    text: object


odd_text = st.lists(st.sampled_from("a猫\0\ud800")).map("".join)
values = st.recursive(
    odd_text | st.integers() | st.none() | st.frozensets(odd_text),
    lambda inner: st.lists(inner) | st.dictionaries(odd_text, inner) | st.builds(Note, odd_text),
    max_leaves=8,
)


@given(st.dictionaries(odd_text, values, max_size=3))
def test_metadata_comes_out_storable_whatever_holds_its_text(metadata):
    storable = parse_metadata(metadata)
    assert rb"\u0000" not in json.dumps(storable, ensure_ascii=False).encode()
    assert parse_metadata(storable) == storable
