"""A loopback server that speaks enough of Gemini, Anthropic and OpenAI for their real SDKs."""

import json
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def count(text):
    return len(text.encode()) // 4 + 1


@dataclass
class Call:
    """A request as the model would see it: the system prompt, then the messages."""

    texts: list
    body: dict
    path: str
    headers: dict
    explicit: int = 0
    cached: int = 0
    reply: str | None = None

    @property
    def tokens(self):
        return sum(map(count, self.texts))

    def extends(self, earlier):
        return self.texts[:-1] == [*earlier.texts, earlier.reply]


@dataclass
class Act:
    """What to do in place of the next ordinary answer."""

    text: str | None = None
    stop: str = "done"  # or cut, or refused
    status: int = 200
    body: object = None
    headers: dict = field(default_factory=dict)
    until: threading.Event | None = None  # hang until this is set
    torn: bool = False
    trickle_s: float = 0.0  # between the bytes of the body
    model: object = None  # the one that is said to have served


def error(status, message, headers=None, **more):
    body = {"error": {"code": status, "message": message, **more}}
    return Act(status=status, body=body, headers=headers or {})


GONE = error(403, "CachedContent not found (or permission denied)")
SHORT_TIMEOUT_S = 3  # for a call that hangs: even on a loaded machine, it has arrived by then
_COUNTS = (":countTokens", "/messages/count_tokens", "/responses/input_tokens")


class Loopback:
    def __init__(self):
        self.calls, self.cache_requests, self.caches = [], [], {}
        self.script, self.cache_script = deque(), deque()
        self.counted, self.count_script = [], deque()  # the texts whose tokens were asked for
        self.reuse = lambda earlier, call: earlier  # tokens of the last request that hit
        self.minimum, self.models, self.now = 1024, [{"id": "tiny"}], time.time
        self._sizes, self._lock, self._hangs = {}, threading.Lock(), []
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.loopback = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        for hang in self._hangs:
            hang.set()
        self._http.shutdown()
        self._http.server_close()

    def environment(self):
        return {
            **dict.fromkeys(["GEMINI_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"], "test-key"),
            **dict.fromkeys(["GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"], self.url),
            "ANTHROPIC_BASE_URL": self.url,
            "OPENAI_BASE_URL": f"{self.url}/v1",
        }

    def hang(self, script=None):
        """The next call hangs until the event that is returned is set."""
        self._hangs.append(threading.Event())
        (self.script if script is None else script).append(Act(until=self._hangs[-1]))
        return self._hangs[-1]

    def created(self):
        return self.cache_requests.count("POST")

    def answer(self, method, path, body, headers):
        if int(headers.get("x-server-timeout", 10)) < 10:
            return error(400, "Minimum allowed deadline is 10s.")
        with self._lock:
            if path.endswith("/models"):
                return Act(body={"object": "list", "data": self.models})
            if "cachedContents" in path:
                self.cache_requests.append(method)
                scripted = self.cache_script and method == "POST"
                return self.cache_script.popleft() if scripted else self._cache(method, path, body)
            if path == "/tokenize" or path.endswith(_COUNTS):
                return self._count(body)
            return self._generate(path, body, headers)

    def _count(self, body):
        text = body.get("input") or body.get("content") or "".join(_texts(body))
        self.counted.append(text)
        size = count(text)
        counts = {"totalTokens": size, "input_tokens": size, "tokens": [0] * size}
        return self.count_script.popleft() if self.count_script else Act(body=counts)

    def _generate(self, path, body, headers):
        call = Call(_texts(body), body, path, headers)
        if name := body.get("cachedContent"):
            cache = self.caches.get(name.rpartition("/")[2])
            if cache is None or cache["expires"] <= self.now():
                return GONE
            if "systemInstruction" in body:
                return error(400, "CachedContent can not be used with system_instruction.")
            call.texts.insert(0, cache["text"])
            call.explicit = count(cache["text"])
        self.calls.append(call)
        act = self.script.popleft() if self.script else Act()
        if act.body is not None:
            return act
        verdict = {
            "activity": "running",
            "headline": f"Call {len(self.calls)}",
            "summary": "So far.",
        }
        call.reply = json.dumps(verdict) if act.text is None else act.text
        earlier = self._sizes.get(hash(tuple(call.texts[:-2])), 0)
        self._sizes[hash(tuple(call.texts))] = call.tokens
        call.cached = max(call.explicit, self.reuse(earlier, call) if earlier else 0)
        shape = _gemini if ":generate" in path else _anthropic if "messages" in path else _openai
        served = {"modelVersion" if shape is _gemini else "model": act.model} if act.model else {}
        return replace(act, body=shape(call, act.stop) | served)

    def _cache(self, method, path, body):
        now = self.now()
        self.caches = {name: c for name, c in self.caches.items() if c["expires"] > now}
        name = path.rpartition("/")[2]
        if method == "GET":
            return Act(
                body={"cachedContents": list(map(self._shown, self.caches))} if self.caches else {}
            )
        if method == "POST":
            text = body["systemInstruction"]["parts"][0]["text"]
            if count(text) < self.minimum:
                sizes = f"total_token_count={count(text)}, min_total_token_count={self.minimum}"
                return error(400, f"Cached content is too small. {sizes}")
            name = f"c{len(self.cache_requests):04}"
            self.caches[name] = {"text": text, "label": body["displayName"], "created": now}
            self.caches[name]["instruction"] = body["systemInstruction"]
        if name not in self.caches:
            return GONE
        if method == "DELETE":
            del self.caches[name]
            return Act(body={})
        self.caches[name]["expires"] = now + float(body["ttl"].removesuffix("s"))
        return Act(body=self._shown(name))

    def _shown(self, name):
        cache = self.caches[name]
        return {
            "name": f"cachedContents/{name}",
            "displayName": cache["label"],
            "createTime": datetime.fromtimestamp(cache["created"], UTC).isoformat(),
            "expireTime": datetime.fromtimestamp(cache["expires"], UTC).isoformat(),
            "usageMetadata": {"totalTokenCount": count(cache["text"])},
        }


def _texts(body):
    if "contents" in body:
        system = [body["systemInstruction"]] if "systemInstruction" in body else []
        return [message["parts"][0]["text"] for message in system + body["contents"]]
    contents = [
        *([body["system"]] if "system" in body else []),
        *(m["content"] for m in body["messages"]),
    ]
    return [content if isinstance(content, str) else content[0]["text"] for content in contents]


def _gemini(call, stop):
    reason = {"done": "STOP", "cut": "MAX_TOKENS", "refused": "SAFETY"}[stop]
    content = {} if stop == "refused" else {"role": "model", "parts": [{"text": call.reply}]}
    usage = {
        "promptTokenCount": call.tokens,
        "cachedContentTokenCount": call.cached,
        "candidatesTokenCount": count(call.reply),
    }
    return {
        "candidates": [{"content": content, "finishReason": reason}],
        "usageMetadata": {name: tokens for name, tokens in usage.items() if tokens},
    }


def _anthropic(call, stop):
    marked = "cache_control" in call.body["messages"][-1]["content"][0]
    written = call.tokens - call.cached if marked else 0
    return {
        "type": "message",
        "content": [{"type": "text", "text": call.reply}],
        "stop_reason": {"done": "end_turn", "cut": "max_tokens", "refused": "refusal"}[stop],
        "usage": {
            "input_tokens": call.tokens - call.cached - written,
            "cache_read_input_tokens": call.cached,
            "cache_creation_input_tokens": written,
            "output_tokens": count(call.reply),
        },
    }


def _openai(call, stop):
    marked = call.body.get("prompt_cache_options", {}).get("mode") == "implicit"
    message = {"refusal": "No."} if stop == "refused" else {"content": call.reply}
    return {
        "choices": [{"message": message, "finish_reason": "length" if stop == "cut" else "stop"}],
        "usage": {
            "prompt_tokens": call.tokens,
            "completion_tokens": count(call.reply),
            "prompt_tokens_details": {
                "cached_tokens": call.cached,
                "cache_write_tokens": call.tokens - call.cached if marked else 0,
            },
        },
    }


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Clients that time out or are killed hang up, and that is what they are tested for."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _respond(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        act = self.server.loopback.answer(self.command, self.path.partition("?")[0], body, headers)
        if act.until:
            act.until.wait(60)
        data = act.body if isinstance(act.body, bytes) else json.dumps(act.body).encode()
        self.send_response(act.status)
        ours = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in (ours | act.headers).items():
            self.send_header(name, str(value))
        with suppress(OSError):
            self.end_headers()
            while act.trickle_s and data:
                self.wfile.write(data[:1])
                data = data[1:]
                time.sleep(act.trickle_s)
            self.wfile.write(data[: len(data) // 2] if act.torn else data)
        self.close_connection = act.torn

    do_GET = do_POST = do_PATCH = do_DELETE = _respond  # noqa: N815 (http.server's names)

    def log_message(self, *_):
        pass
