"""A loopback server that follows a script in the chat protocols of OpenAI and Ollama."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Provider(ThreadingHTTPServer):
    """Each reply is a list of pieces, or a dict that calls a tool. After the last it says "OK"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies = []
        self.prompts = []
        self.status = 200

    @property
    def prompt_text(self):
        return "\n".join(message["content"] or "" for message in self.prompts[-1])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.prompts.append(request["messages"])
        reply = self.server.replies.pop(0) if self.server.replies else ["OK"]
        if self.server.status != 200:
            self.send("application/json", json.dumps({"error": "No such\nmodel"}))
        elif self.path == "/api/chat":
            lines = [{"message": said(piece), "done": False} for piece in reply]
            lines.append({"message": said(""), "done": True, "done_reason": "stop"})
            self.send("application/x-ndjson", "".join(f"{json.dumps(line)}\n" for line in lines))
        elif request.get("stream"):
            events = [completion("chat.completion.chunk", delta=said(piece)) for piece in reply]
            self.send("text/event-stream", "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]))
        else:
            message = calling(reply) if isinstance(reply, dict) else said("".join(reply))
            self.send("application/json", completion("chat.completion", message=message, finish_reason="stop"))

    def send(self, kind, body):
        self.send_response(self.server.status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def said(text):
    return {"role": "assistant", "content": text}


def calling(function):
    return said(None) | {"tool_calls": [{"id": "call-1", "type": "function", "function": function}]}


def completion(kind, **choice):
    return json.dumps(
        {"id": "reply", "object": kind, "created": 0, "model": "small", "choices": [{"index": 0} | choice]}
    )
