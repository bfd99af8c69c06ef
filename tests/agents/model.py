"""A scripted model on loopback, which streams Chat Completions, Responses and Gemini."""

import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

FAILURE = "The scripted model refuses this request."


@dataclass(frozen=True)
class Turn:
    """What the model does with a prompt: it runs `command`, if there is one, and says `reply`."""

    reply: str = ""
    command: str | None = None
    seconds: float = 0.0  # to think before the command, and again to stream the reply
    status: int = 200

    def words(self):
        words = re.findall(r"\s*\S+", self.reply)
        for word in words:
            time.sleep(self.seconds / len(words))
            yield word


class Model(ThreadingHTTPServer):
    """Plays `turn` for each prompt, and keeps the prompts."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.turn, self.prompts = Turn(), []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _ChatCompletions:
    """OpenCode and Pi."""

    def prompt(self, body):
        last = body["messages"][-1]
        return _text(last["content"]) if last["role"] == "user" else None

    def say(self, turn):
        for word in turn.words():
            yield self._chunk({"content": word})
        yield self._chunk({}, "stop")

    def run(self, command):
        call = {"name": "bash", "arguments": json.dumps({"command": command})}
        calls = [{"index": 0, "id": uuid4().hex, "type": "function", "function": call}]
        yield self._chunk({"tool_calls": calls})
        yield self._chunk({}, "tool_calls")

    def _chunk(self, delta, finish=None):
        return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


class _Responses:
    """Codex."""

    def prompt(self, body):
        last = body["input"][-1]
        return _text(last["content"]) if last.get("role") == "user" else None

    def say(self, turn):
        item = {"type": "message", "id": uuid4().hex, "role": "assistant", "content": []}
        yield {"type": "response.output_item.added", "item": item}
        for word in turn.words():
            yield {"type": "response.output_text.delta", "delta": word}
        yield from self._end(item | {"content": [{"type": "output_text", "text": turn.reply}]})

    def run(self, command):
        arguments = json.dumps({"cmd": command, "sandbox_permissions": "require_escalated"})
        call = {"name": "exec_command", "call_id": uuid4().hex, "arguments": arguments}
        return self._end({"type": "function_call", **call})

    def _end(self, item):
        yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": {"id": uuid4().hex}}


class _Gemini:
    def prompt(self, body):
        parts = body["contents"][-1]["parts"]
        return None if "functionResponse" in parts[-1] else _text(parts)

    def say(self, turn):
        for word in turn.words():
            yield self._chunk({"text": word})
        yield self._chunk({"text": ""}, finishReason="STOP")

    def run(self, command):
        call = {"name": "run_shell_command", "args": {"command": command}}
        yield self._chunk({"functionCall": call}, finishReason="STOP")

    def _chunk(self, part, **more):
        return {"candidates": [{"content": {"role": "model", "parts": [part]}, **more}]}


_PROTOCOLS = {"messages": _ChatCompletions(), "input": _Responses(), "contents": _Gemini()}


def _text(content):
    if isinstance(content, str):
        return content
    return "".join(part.get("text", "") for part in content)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        protocol = next(each for field, each in _PROTOCOLS.items() if field in body)
        if not body.get("tools"):  # the agent wants a title for the conversation
            return self._stream(protocol.say(Turn("Scripted work")))
        turn, prompt = self.server.turn, protocol.prompt(body)
        if prompt is not None:  # otherwise it brings a command's result
            self.server.prompts.append(prompt)
        if turn.status != 200:
            return self._refuse(turn.status)
        if turn.command and prompt is not None:
            time.sleep(turn.seconds)
            return self._stream(protocol.run(turn.command))
        return self._stream(protocol.say(turn))

    def _stream(self, events):
        self._begin(200, "text/event-stream")
        with suppress(ConnectionError):  # an agent hangs up when it is interrupted
            for event in events:
                self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    def _refuse(self, status):
        self._begin(status, "application/json")
        self.wfile.write(json.dumps({"error": {"code": status, "message": FAILURE}}).encode())

    def _begin(self, status, content_type):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def log_message(self, *_):
        pass
