"""Small files in each format."""

import json

MARCH = 1_709_283_600  # 2024-03-01 09:00 UTC


def write(path, value):
    """Write JSON, or JSON Lines where the name says so."""
    lines = value if path.suffix == ".jsonl" else [value]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def texts(memory, conversation, user=None):
    return [message.content for message in memory.get(conversation, user_id=user)]


def node(parent, role, *parts, time=None, **fields):
    content = {"content_type": "text", "parts": list(parts)}
    return {"parent": parent, "message": {"author": {"role": role}, "create_time": time, "content": content} | fields}


def chatgpt(id="trip"):
    mapping = {
        "root": {"parent": None, "message": None},
        "s": node("root", "system", ""),
        "q": node("s", "user", "Where can I see puffins? 海鹦", time=MARCH + 0.5),
        "rejected": node("q", "assistant", "Try the Sahara.", time=MARCH + 5),
        "call": node("q", "assistant", "search('puffins')", time=MARCH + 10, recipient="browser"),
        "result": node("call", "tool", "Ten results", time=MARCH + 11),
        "a": node("result", "assistant", "On Skomer Island.", time=MARCH + 12),
    }
    return {"id": id, "title": "Puffins", "create_time": MARCH, "current_node": "a", "mapping": mapping}


def claude():
    blocks = [
        {"type": "thinking", "thinking": "They want a ratio."},
        {"type": "text", "text": "Let me check."},
        {"type": "tool_use", "name": "search", "input": {}},
        {"type": "text", "text": "Use 70% water."},
    ]
    messages = [
        {
            "uuid": "q",
            "sender": "human",
            "text": "How wet is dough?",
            "content": [],
            "created_at": "2024-03-01T09:00:00Z",
        },
        {"uuid": "a", "sender": "assistant", "text": "", "content": blocks, "created_at": "2024-03-01T09:00:07Z"},
    ]
    return {"uuid": "bread", "name": "Bread", "created_at": "2024-03-01T09:00:00Z", "chat_messages": messages}


def openai(*said):
    return [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(said)]


def sharegpt():
    turns = [("human", "Weather in Porto?"), ("function_call", "{}"), ("observation", "18"), ("gpt", "It is 18 °C.")]
    return {"id": "weather", "conversations": [{"from": role, "value": text} for role, text in turns]}
