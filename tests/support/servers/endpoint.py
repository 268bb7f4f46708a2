"""A scripted OpenAI-compatible server on loopback."""

import base64
import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from longtake.core.media.pictures import from_jpeg
from tests.support.able_replies import filled
from tests.support.fakes import CREATURES
from tests.support.media.programme import colour_of
from tests.support.servers.able_checks import check_of, reply_to_check
from tests.support.servers.agent_replies import next_calls


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG = Reply(None)
HANG_UP = Reply(None)


def says(content, finish_reason="stop", **message):
    text = content if isinstance(content, str | None) else json.dumps(content)
    choice = {"message": {"content": text, **message}, "finish_reason": finish_reason}
    return Reply({"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})


def fails(status, message, headers=None, **fields):
    return Reply({"error": {"message": message, **fields}}, status, headers or {})


class Call(dict):
    @property
    def form(self):
        return self.get("response_format", {}).get("json_schema", {}).get("name")

    @property
    def parts(self):
        content = self["messages"][-1]["content"]
        return [{"type": "text", "text": content}] if isinstance(content, str) else content

    @property
    def data(self):
        return json.loads(self.parts[-1]["text"])

    @property
    def is_agent_turn(self):
        return str(self["messages"][0]["content"]).startswith(
            "Answer a question about video, using"
        )

    @property
    def opening(self):
        """The question of an agent's turn, with the results that came before its first turn."""
        return json.loads(self["messages"][1]["content"].partition("\n")[0])

    @property
    def results(self):
        """The results of an agent's calls so far, however the tools were offered."""
        if "tools" in self:
            return [each["content"] for each in self["messages"] if each["role"] == "tool"]
        turns = map(json.loads, self["messages"][1]["content"].splitlines()[1:])
        return [each["result"] for turn in turns for each in turn.get("calls", ())]

    @property
    def colours(self):
        urls = [part["image_url"]["url"] for part in self.parts if "image_url" in part]
        return [colour_of(from_jpeg(base64.b64decode(url.partition(",")[2]))) for url in urls]


def calls_tools(call, *calls):
    """Reply with calls, each a name and its arguments, in the way that the tools were offered."""
    if "tools" not in call:
        return says({"calls": [{"tool": name, "arguments": given} for name, given in calls]})
    functions = [{"name": name, "arguments": json.dumps(given)} for name, given in calls]
    made = [{"id": f"c{n}", "type": "function", "function": f} for n, f in enumerate(functions)]
    return says(None, "tool_calls", role="assistant", tool_calls=made)


def sensibly(call):
    if check_of(call):
        return says(**reply_to_check(call))
    if call.is_agent_turn:
        return calls_tools(call, *next_calls(call))
    if call.form:
        return says(filled(call))
    return says(f"A {CREATURES[call.colours[0]]}." if call.colours else "Hello")


class Script:
    """`queue` is replied from first, and then `rule` is asked."""

    def __init__(self):
        self.url = None
        self.key = None
        self.queue = []
        self.rule = sensibly
        self.listing = Reply({"object": "list", "data": []})
        self.page = lambda _path: self.listing
        self.calls = []
        self.headers_seen = []
        self.keys_seen = []
        self.over = threading.Event()

    def forms(self):
        return [call.form for call in self.calls]


@contextmanager
def scripted_endpoint(port=0):
    script = Script()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send(self.refusal() or script.page(self.path))

        def do_POST(self):
            call = Call(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            script.calls.append(call)
            reply = self.refusal() or (script.queue.pop(0) if script.queue else script.rule(call))
            if reply is HANG:
                script.over.wait()
            elif reply is not HANG_UP:
                self.send(reply)

        def refusal(self):
            given = self.headers.get("authorization", "").removeprefix("Bearer ")
            script.keys_seen.append(given)
            script.headers_seen.append(self.headers)
            wrong = script.key and given != script.key
            return fails(401, f"Incorrect API key provided: {given}") if wrong else None

        def send(self, reply):
            body = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
            headers = {"content-type": "application/json", "content-length": len(body)}
            with suppress(ConnectionError):  # The client was killed, or gave up.
                self.send_response(reply.status)
                for name, value in (headers | reply.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        script.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield script
        finally:
            script.over.set()
            server.shutdown()
