"""Servers of the OpenAI chat protocol on loopback: a real one, and one that misbehaves on request."""

import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryFile

from cxr_nb.core.hub import locate
from cxr_nb.labels import QUESTION

SMALL_CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"


@contextmanager
def closed_port():
    """A port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@contextmanager
def real_server():
    """The address of `transformers serve`, and the name under which it serves the small chat model."""
    model = str(locate("label_model", SMALL_CHAT))
    with closed_port() as port:
        options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    command = [Path(sys.executable).with_name("transformers"), "serve", model, *options]
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    with TemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log, env=environment) as process:
        try:
            for _ in range(3000):
                assert process.poll() is None, (log.seek(0), log.read().decode()[-2000:])[1]
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1", model
        finally:
            process.kill()


def completion(content, finish="stop", logprobs=None, prompt_tokens=None):
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": finish}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 1, "total_tokens": 1} if prompt_tokens else None
    return 200, {"object": "chat.completion", "choices": [choice | {"logprobs": logprobs}], "usage": usage}


def prompt_of(request):
    return request["messages"][0]["content"]


WORDS = {
    "effusion": "effusion|erguss",
    "heart": "cardiomegaly|enlarged heart",
    "stomach": "hernia|hernie",
    "edema": "edema",
}


def reader(request):
    """Stands in for a model that knows four findings, in English and German, and answers either of our prompts."""
    report, asked = re.split(r"\n\nWhat does the report say about|\n\nBased on the paragraph above", prompt_of(request))
    finding = next((words for name, words in WORDS.items() if name in asked.lower()), "(?!)")
    said = [part for part in re.split(r"[.\n]", report.lower()) if re.search(finding, part)]
    hedged = [part for part in said if not re.search(r"\b(no|keine?)\b", part)]
    code = 0 if any("possib" not in part for part in hedged) else 1 if hedged else 2 if said else 3
    unknown = "It's impossible to say"
    answer = (QUESTION.options if "Not mentioned" in asked else ("Yes", unknown, "No", unknown))[code]
    return completion(json.dumps({"answer": answer}))


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, status, body, headers=()):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        kind = "text/html" if isinstance(body, str) else "application/json"
        with suppress(OSError):
            self.send_response(status)
            for header in (("Content-Type", kind), ("Content-Length", len(data)), ("retry-after-ms", 1), *headers):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(data)

    def do_GET(self):
        self.server.greetings += 1
        self.send(200, {"object": "list", "data": []})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"key": self.headers["Authorization"]})
        self.send(*self.server.respond(request))


@contextmanager
def mock_server(respond=reader):
    """A server with a `url` and the `requests` that it has had. `respond` gives a status, a body and any headers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket.listen(64)
        server.respond, server.requests, server.greetings = respond, [], 0
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
