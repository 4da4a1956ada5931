"""Holds the requests of Pillion's presets against those of the vendors' own SDKs.

Pillion goes on with a conversation that has a tool call in it, at a server on loopback. The SDK is then
given the same body as its arguments. Both must use the same path, the same headers for the key and the
version, and the same body. The server is also a proxy that lets nothing through, which shows the host that
Pillion would call by default.
"""

import dataclasses
import http.server
import json
import os
import pathlib
import subprocess
import sys
import tempfile
import threading
import urllib.parse
from collections.abc import Callable
from typing import Any, ClassVar

import anthropic
import groq
import openai
from google import genai
from google.oauth2.credentials import Credentials
from mistralai.client import Mistral

KEY = "made-up-key-0123"
COMPARED_HEADERS = ("authorization", "api-key", "x-api-key", "x-goog-api-key", "anthropic-version")
Body = dict[str, Any]


@dataclasses.dataclass
class Sent:
    path: str
    headers: dict[str, str]
    body: Body


class Recorder(http.server.BaseHTTPRequestHandler):
    """Plays a model below /seed. It records and refuses everything else."""

    sent: ClassVar[list[Sent]] = []

    def do_CONNECT(self) -> None:
        self.sent.append(Sent(self.path, {}, {}))
        self.answer(403, "")

    def do_GET(self) -> None:
        self.answer(404, "{}")

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if not self.path.startswith("/seed"):
            headers = {name: self.headers[name] for name in COMPARED_HEADERS if name in self.headers}
            self.sent.append(Sent(urllib.parse.unquote(self.path), headers, body))
            self.answer(402, '{"error": {"message": "recorded"}}')
            return
        call = {"index": 0, "id": "call_1", "function": {"name": "list", "arguments": "{}"}}
        delta = {"content": "Empty."} if body["messages"][-1]["role"] == "tool" else {"tool_calls": [call]}
        self.answer(200, f"data: {json.dumps({'choices': [{'delta': delta}]})}\n\ndata: [DONE]\n\n")

    def answer(self, status: int, text: str) -> None:
        self.send_response(status)
        self.send_header("content-length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


@dataclasses.dataclass
class Case:
    model: str
    # The path of `base_url` in Pillion's settings.
    path: str
    # Makes the SDK's client for the recorder's origin. With None, the client has its default address.
    client: Callable[[str | None], Any]
    send: Callable[[Any, Body], Any]
    # The address that the SDK's client has by default, if its vendor has an SDK that knows one.
    default_url: Callable[[Any], Any] | None = lambda client: client.base_url


def below(origin: str | None, path: str) -> str | None:
    return origin and origin + path


def send_messages(client: Any, body: Body) -> Any:
    # On Vertex the SDK takes the model out of the body, and puts the version in.
    fields = {name: value for name, value in body.items() if name != "anthropic_version"}
    return client.messages.create(**{"model": "claude-sonnet-5-5"} | fields)


def send_gemini(client: Any, body: Body) -> Any:
    config = body["generationConfig"] | {name: body[name] for name in ("systemInstruction", "tools")}
    contents = [genai.types.Content.model_validate_json(json.dumps(one)) for one in body["contents"]]
    return list(
        client.models.generate_content_stream(model="gemini-4-neon", contents=contents, config=config)
    )


def send_responses(client: Any, body: Body) -> Any:
    return client.responses.create(**body)


def send_chat(client: Any, body: Body) -> Any:
    return client.chat.completions.create(**body)


def openai_at(path: str) -> Callable[[str | None], Any]:
    return lambda origin: openai.OpenAI(api_key=KEY, base_url=below(origin, path))


VERTEX = "/v1/projects/ours/locations/us-east5"
CASES = [
    Case(
        "azure/ours",
        "",
        lambda origin: openai.AzureOpenAI(
            api_key=KEY, api_version="v1", base_url=below(origin, "/openai/v1")
        ),
        send_responses,
        default_url=None,
    ),
    Case(
        "foundry/claude-sonnet-5-5",
        "",
        lambda origin: anthropic.AnthropicFoundry(
            api_key=KEY, **({"base_url": origin + "/anthropic"} if origin else {"resource": "ours"})
        ),
        send_messages,
    ),
    Case(
        "bedrock/anthropic.claude-sonnet-5-5",
        "",
        lambda origin: anthropic.AnthropicBedrockMantle(
            api_key=KEY, aws_region="eu-west-1", base_url=below(origin, "/anthropic")
        ),
        send_messages,
    ),
    Case(
        "bedrock/openai.gpt-5.5",
        "",
        lambda origin: openai.BedrockOpenAI(
            api_key=KEY, aws_region="eu-west-1", **({"base_url": origin + "/openai/v1"} if origin else {})
        ),
        send_responses,
    ),
    Case(
        "vertex/claude-sonnet-5-5",
        VERTEX,
        lambda origin: anthropic.AnthropicVertex(
            access_token=KEY, project_id="ours", region="us-east5", base_url=below(origin, "/v1")
        ),
        send_messages,
    ),
    Case(
        "vertex/gemini-4-neon",
        VERTEX,
        lambda origin: genai.Client(
            vertexai=True,
            project="ours",
            location="us-east5",
            credentials=Credentials(KEY),
            http_options={"base_url": origin, "api_version": "v1"},
        ),
        send_gemini,
        default_url=None,
    ),
    Case(
        "mistral/mistral-medium-latest",
        "/v1",
        lambda origin: Mistral(api_key=KEY, server_url=origin),
        lambda client, body: client.chat.stream(**body),
        default_url=lambda client: client.sdk_configuration.get_server_details()[0],
    ),
    Case(
        "groq/openai/gpt-oss-120b",
        "/openai/v1",
        lambda origin: groq.Groq(api_key=KEY, base_url=origin),
        send_chat,
    ),
    # These two vendors tell their users to take OpenAI's SDK for this API.
    Case("xai/grok-4.7", "/v1", openai_at("/v1"), send_chat, default_url=None),
    Case("moonshot/kimi-k3", "/v1", openai_at("/v1"), send_chat, default_url=None),
]
CLOUD_VARIABLES = {
    "ANTHROPIC_FOUNDRY_RESOURCE": "ours",
    "AWS_REGION": "eu-west-1",
    "GOOGLE_CLOUD_PROJECT": "ours",
    "CLOUD_ML_REGION": "us-east5",
}


def from_pillion(binary: str, origin: str, model: str, table: str) -> Sent:
    """Runs a turn at the seed model, and goes on with `model`, whose provider has this table."""
    provider = model.split("/")[0]
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as project:
        pathlib.Path(home, "config.toml").write_text(
            f"providers.seed.base_url = '{origin}/seed'\n"
            f"[providers.{provider}]\npreset = '{provider}'\napi_key_env = 'KEY'\nretries = 0\n{table}\n"
        )
        variables = {"PATH": os.environ["PATH"], "HOME": project, "PILLION_HOME": home, "KEY": KEY}
        variables |= {"PILLION_OFFLINE": "1", "HTTPS_PROXY": origin} | CLOUD_VARIABLES
        for flags in (["--model", "seed/one"], ["--model", model, "--continue"]):
            command = [binary, "exec", *flags, "Look around"]
            run = subprocess.run(
                command, env=variables, cwd=project, input=b"", capture_output=True, check=False
            )
    if not Recorder.sent:
        sys.exit(f"{model}: Pillion sent nothing: {run.stderr.decode()}")
    return take_last()


def from_sdk(case: Case, origin: str, body: Body) -> Sent:
    try:
        case.send(case.client(origin), body)
    except Exception:
        # Each SDK has its own type for the recorder's refusal. Any other error comes before a request.
        if not Recorder.sent:
            raise
    return take_last()


def take_last() -> Sent:
    last = Recorder.sent[-1]
    Recorder.sent.clear()
    return last


def lost(ours: Any, theirs: Any, path: str = "body") -> list[str]:
    """What the SDK has dropped or changed. It may add its defaults, and Google's renames fields to snake case."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        theirs = {name.replace("_", "").lower(): value for name, value in theirs.items()}
        pairs = ((name, value, theirs.get(name.replace("_", "").lower())) for name, value in ours.items())
        return [fault for name, value, other in pairs for fault in lost(value, other, f"{path}/{name}")]
    if isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        return [fault for pair in zip(ours, theirs, strict=True) for fault in lost(*pair, f"{path}/*")]
    return [] if ours == theirs else [f"{path} is {json.dumps(ours)[:60]}, not {json.dumps(theirs)[:60]}"]


def differences(binary: str, origin: str, case: Case) -> list[str]:
    ours = from_pillion(binary, origin, case.model, f"base_url = '{origin}{case.path}'")
    theirs = from_sdk(case, origin, ours.body)
    found = lost(ours.body, theirs.body)
    # Azure's SDK always names a version, which this path does not need.
    if ours.path != theirs.path.removesuffix("?api-version=v1"):
        found.append(f"the path is {ours.path}, not {theirs.path}")
    if ours.headers != theirs.headers:
        found.append(f"the headers are {ours.headers}, not {theirs.headers}")
    if case.default_url:
        host = urllib.parse.urlsplit(str(case.default_url(case.client(None)))).hostname
        called = from_pillion(binary, origin, case.model, "").path
        if called != f"{host}:443":
            found.append(f"the default host is {called}, not {host}")
    return found


def main(binary: str) -> int:
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Recorder)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    has_failed = False
    for case in CASES:
        found = differences(binary, f"http://127.0.0.1:{server.server_port}", case)
        print(f"{case.model}: {'; '.join(found) or 'as its SDK sends it'}")
        has_failed |= bool(found)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
