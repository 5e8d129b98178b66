"""A model's server on loopback. It says what a test has queued, and keeps what it was sent."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"input_tokens": 7, "output_tokens": 3}


def message_events(request, number, call):
    """A streamed reply of Anthropic's Messages API, which Claude Code and pi use."""
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": []}
    part, piece = {"type": "text", "text": ""}, {"type": "text_delta", "text": f"reply-{number}"}
    if call:
        part = {"type": "tool_use", "id": f"toolu_{number}", "name": call["name"], "input": {}}
        piece = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
    ending = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        ("message_start", {"message": {**head, "model": request["model"], "usage": USAGE}}),
        ("content_block_start", {"index": 0, "content_block": part}),
        ("content_block_delta", {"index": 0, "delta": piece}),
        ("content_block_stop", {"index": 0}),
        ("message_delta", {"delta": ending, "usage": USAGE}),
        ("message_stop", {}),
    ]


def response_events(_request, number, call):
    """A streamed reply of OpenAI's Responses API, which Codex uses."""
    text = {"type": "output_text", "text": f"reply-{number}"}
    item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": [text]}
    if call:
        item = {"type": "function_call", "call_id": f"call_{number}", "name": call["name"]}
        item["arguments"] = json.dumps(call["input"])
        if "." in call["name"]:
            item["namespace"], item["name"] = call["name"].split(".")
    response = {"id": f"resp_{number}"}
    return [
        ("response.created", {"response": response}),
        ("response.output_item.done", {"item": item}),
        ("response.completed", {"response": {**response, "usage": {**USAGE, "total_tokens": 10}}}),
    ]


class Exchange(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        routes = {"/v1/messages": message_events, "/v1/responses": response_events}
        events = routes.get(self.path.partition("?")[0])
        if events is None:
            self.send_error(404)
            return
        model, request = self.server, json.loads(body)
        model.heard.append(request)
        # A request with no tools is one of the harness's own, such as for a title.
        call = model.calls.pop(0) if model.calls and request.get("tools") else None
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for name, fields in events(request, next(model.numbers), call):
            self.wfile.write(
                f"event: {name}\ndata: {json.dumps({'type': name, **fields})}\n\n".encode()
            )

    def log_message(self, *_arguments):
        pass


class Model(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.address = "http://{}:{}".format(*self.server_address)
        self.heard, self.calls, self.numbers = [], [], itertools.count(1)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def will_call(self, name, **arguments):
        """Makes the next reply a call of that tool. For Codex, `name` may be `namespace.tool`."""
        self.calls.append({"name": name, "input": arguments})
