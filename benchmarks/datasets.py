"""Read the recall sets, in their publishers' formats, as histories with questions."""

import json
import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

EVERYDAY = Path(__file__).parent / "data" / "everyday"
MEMDAILY_CASES_PER_FILE = 40


@dataclass(frozen=True)
class Question:
    text: str
    evidence: frozenset[str]
    kind: str = ""


@dataclass(frozen=True)
class History:
    name: str
    messages: list[dict[str, Any]]
    questions: list[Question]


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _message(key: object, by_user: bool, text: str, time: datetime, name: str | None = None) -> dict[str, Any]:
    role = "user" if by_user else "assistant"
    return {
        "id": str(key),
        "role": role,
        "content": text,
        "name": name,
        "timestamp": time.replace(tzinfo=UTC),
    }


def _sittings(chat: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for number in sorted(int(key[8:]) for key in chat if re.fullmatch(r"session_\d+", key)):
        for line in chat[f"session_{number}"]:
            yield chat[f"session_{number}_date_time"], line


def _captioned(text: str, line: dict[str, Any]) -> str:
    return f"{text} [photo: {line['blip_caption']}]" if line.get("blip_caption") else text


def locomo(folder: Path) -> Iterator[History]:
    for sample in _read(folder / "locomo" / "locomo10.json"):
        chat, messages, questions = sample["conversation"], [], []
        for time, line in _sittings(chat):
            said, by_user = (
                datetime.strptime(time, "%I:%M %p on %d %B, %Y"),
                line["speaker"] == chat["speaker_a"],
            )
            messages.append(_message(line["dia_id"], by_user, _captioned(line["text"], line), said, line["speaker"]))
        ids = {message["id"] for message in messages}
        for qa in sample["qa"]:
            cited = re.findall(r"D:?(\d+):(\d+)", " ".join(qa["evidence"]))
            evidence = frozenset(f"D{int(sitting)}:{int(line)}" for sitting, line in cited) & ids
            if qa["category"] <= 4 and evidence:
                questions.append(Question(qa["question"], evidence, str(qa["category"])))
        yield History(f"locomo/{sample['sample_id']}", messages, questions)


def realtalk(folder: Path) -> Iterator[History]:
    for path in sorted((folder / "realtalk").glob("Chat_*.json")):
        chat, messages = _read(path), {}
        for _, line in _sittings(chat):
            text = _captioned(line["clean_text"] or "", line).strip()
            if text and line["dia_id"] not in messages:
                said = datetime.strptime(line["date_time"], "%d.%m.%Y, %H:%M:%S")
                by_user = line["speaker"] == chat["name"]["speaker_1"]
                messages[line["dia_id"]] = _message(line["dia_id"], by_user, text, said, line["speaker"])
        questions = [
            Question(qa["question"], frozenset(qa["evidence"]), str(qa["category"]))
            for qa in chat["qa"]
            if qa["evidence"] and set(qa["evidence"]) <= messages.keys()
        ]
        yield History(f"realtalk/{path.stem}", list(messages.values()), questions)


def _beam_ids(source: Any) -> list[str]:
    if isinstance(source, dict):
        source = source.get("updated_info", list(source.values()))
    return [key for part in source for key in _beam_ids(part)] if isinstance(source, list) else [str(source)]


def beam(folder: Path) -> Iterator[History]:
    for path in sorted((folder / "beam").glob("*/chat.json")):
        messages, time = [], datetime(2024, 1, 1)
        for line in (line for batch in _read(path) for turn in batch["turns"] for line in turn):
            time += timedelta(minutes=1)
            if line.get("time_anchor"):
                time = datetime.strptime(line["time_anchor"], "%B-%d-%Y").replace(hour=9)
            text = re.sub(r"\s*->->\s*\S+,\s*\S+\s*$", "", line["content"])
            messages.append(_message(line["id"], line["role"] == "user", text, time))
        questions = [
            Question(probe["question"], frozenset(_beam_ids(probe["source_chat_ids"])), kind)
            for kind, probes in _read(path.parent / "probing_questions" / "probing_questions.json").items()
            if kind not in ("abstention", "summarization", "event_ordering")
            for probe in probes
            if probe.get("source_chat_ids")
        ]
        yield History(f"beam/{path.parent.name}", messages, questions)


def memdaily(folder: Path) -> Iterator[History]:
    people = _read(folder / "memorybank" / "memory_bank_cn.json").values()
    small_talk = [exchange for person in people for day in person["history"].values() for exchange in day]
    for path in sorted((folder / "memdaily").glob("*.json")):
        cases = [case for case in _read(path) if "ERROR" not in json.dumps(case)]
        for case in cases[:MEMDAILY_CASES_PER_FILE]:
            name = f"memdaily/{path.stem}/{case['tid']}"
            chance, facts, messages = random.Random(name), iter(case["message_list"]), []
            items = chance.sample(small_talk, 30) + [None] * len(case["message_list"])
            chance.shuffle(items)
            for hour, exchange in enumerate(items):
                time = datetime(2024, 4, 1) + timedelta(hours=hour)
                if exchange:
                    messages.append(_message(f"q{hour}", True, exchange["query"], time))
                    messages.append(_message(f"r{hour}", False, exchange["response"], time))
                else:
                    fact = next(facts)
                    messages.append(_message(fact["mid"], True, fact["message"], time))
            questions = [
                Question(qa["question"], frozenset(map(str, qa["target_step_id"])), path.stem)
                for qa in case["question_list"]
            ]
            yield History(name, messages, questions)


def everyday(_: Path | None = None) -> Iterator[History]:
    for path in sorted(EVERYDAY.glob("??-*.json")):
        history, messages = _read(path), []
        for sitting in history["sittings"]:
            for minute, exchange in enumerate(sitting["exchanges"]):
                time = datetime.fromisoformat(sitting["time"]) + timedelta(minutes=minute)
                messages.append(_message(exchange.get("id", len(messages)), True, exchange["user"], time))
                messages.append(_message(len(messages), False, exchange["assistant"], time))
        questions = [Question(qa["text"], frozenset(qa["evidence"]), qa["kind"]) for qa in history["questions"]]
        yield History(f"everyday/{path.stem}", messages, questions)


def off_topic() -> dict[str, list[str]]:
    """Return, by language, questions that no history has anything on."""
    return _read(EVERYDAY / "off-topic.json")


SETS: dict[str, Callable[[Path], Iterator[History]]] = {
    "LoCoMo": locomo,
    "REALTALK": realtalk,
    "BEAM": beam,
    "MemDaily": memdaily,
    "Everyday": everyday,
}
