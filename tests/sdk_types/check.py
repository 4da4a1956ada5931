"""Judges recorded traffic by the vendors' own SDK types, so that the scripted model is not its own judge.

Each line of the file has an `api`, a `side` (`request` or `event`) and a `body`. The SDKs let unknown
fields pass, so this walks their types itself, and an unknown field fails.
"""

import collections
import collections.abc
import enum
import functools
import json
import sys
import types
import typing
from typing import Any

import anthropic.types
import ollama._types
import openai.types.chat
import openai.types.responses
import pydantic
import typing_extensions
from google.genai import types as gemini


class GeminiRequest(typing.TypedDict, total=False):
    """The SDK has a type for each of these, and none for the body that they go in."""

    contents: typing.Required[list[gemini.Content]]
    systemInstruction: gemini.Content
    tools: list[gemini.Tool]
    toolConfig: gemini.ToolConfig
    generationConfig: gemini.GenerationConfig


TYPES: dict[tuple[str, str], Any] = {
    ("anthropic", "request"): anthropic.types.message_create_params.MessageCreateParamsStreaming,
    ("anthropic", "event"): anthropic.types.RawMessageStreamEvent,
    ("responses", "request"): openai.types.responses.response_create_params.ResponseCreateParamsStreaming,
    ("responses", "event"): openai.types.responses.ResponseStreamEvent,
    ("chat", "request"): openai.types.chat.completion_create_params.CompletionCreateParamsStreaming,
    ("chat", "event"): openai.types.chat.ChatCompletionChunk,
    ("gemini", "request"): GeminiRequest,
    ("gemini", "event"): gemini.GenerateContentResponse,
    ("ollama", "request"): ollama._types.ChatRequest,
    ("ollama", "event"): ollama._types.ChatResponse,
}

# Fields that servers have and the SDK's type lacks.
BEYOND_THE_SDK = {
    # Compatible servers, such as DeepSeek and llama.cpp, send it. It goes back only to one that did.
    ("ChoiceDelta", "reasoning_content"),
    ("ChatCompletionAssistantMessageParam", "reasoning_content"),
    # The SDK has it only on a whole message. Pillion reads it, and never sends it.
    ("ChoiceDelta", "annotations"),
    # `tests/real_model` shows that Ollama heeds it.
    ("ChatRequest", "truncate"),
}


@functools.cache
def fields(kind: type) -> dict[str, tuple[Any, bool]]:
    """By its name on the wire, each field's type and whether it is required."""
    if issubclass(kind, pydantic.BaseModel):
        kind.model_rebuild()
        return {f.alias or name: (f.annotation, f.is_required()) for name, f in kind.model_fields.items()}
    hints = typing_extensions.get_type_hints(kind, include_extras=True)
    return {name: (hint, typing.get_origin(hint) is typing.Required) for name, hint in hints.items()}


def faults(value: Any, kind: Any, path: str = "") -> list[str]:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    wrong = [f"{path}: {json.dumps(value)[:80]} is no {getattr(kind, '__name__', kind)}"]
    if kind in (Any, object):
        return []
    if isinstance(kind, typing_extensions.TypeAliasType):
        return faults(value, kind.__value__, path)
    if origin in (typing.Annotated, typing.Required, typing.NotRequired):
        return faults(value, arguments[0], path)
    if origin in (typing.Union, types.UnionType):
        # The member that was meant is most likely one whose tag fits.
        tried = [faults(value, member, path) for member in arguments]
        return min(tried, key=lambda found: (sum(" is no " in fault for fault in found), len(found)))
    if origin is typing.Literal:
        return [] if value in arguments else wrong
    if origin in (dict, collections.abc.Mapping):
        if not isinstance(value, dict):
            return wrong
        return [f for key, item in value.items() for f in faults(item, arguments[1], f"{path}/{key}")]
    if origin is not None:
        if not isinstance(value, list):
            return wrong
        return [f for item in value for f in faults(item, arguments[0], f"{path}/*")]
    if kind is ollama._types.Image:
        return faults(value, str, path)
    if issubclass(kind, enum.Enum):
        return [] if value in [member.value for member in kind] else wrong
    if typing_extensions.is_typeddict(kind) or issubclass(kind, pydantic.BaseModel):
        return faults_of_object(value, kind, path) if isinstance(value, dict) else wrong
    on_the_wire = {bytes: [str], float: [int, float]}.get(kind, [kind])
    return [] if type(value) in on_the_wire else wrong


def faults_of_object(value: dict[str, Any], kind: type, path: str) -> list[str]:
    known = fields(kind)
    found = [
        f"{path}: {kind.__name__} needs `{n}`" for n, (_, must) in known.items() if must and n not in value
    ]
    for name, item in value.items():
        if name in known:
            found += faults(item, known[name][0], f"{path}/{name}")
        elif (kind.__qualname__, name) not in BEYOND_THE_SDK:
            found.append(f"{path}: {kind.__qualname__} has no `{name}`")
    return found


def main(file: str) -> int:
    seen: collections.Counter[tuple[str, str]] = collections.Counter()
    found: set[str] = set()
    with open(file, encoding="utf-8") as lines:
        for line in set(lines):
            record = json.loads(line)
            key, body = (record["api"], record["side"]), record["body"]
            seen[key] += 1
            found.update(f"{' '.join(key)} {fault}" for fault in faults(body, TYPES[key]))
            if not faults(body | {"made_up": 1}, TYPES[key]):
                found.add(f"{' '.join(key)}: a made-up field passed, so this check proves nothing")
    found.update(f"{' '.join(key)}: none was recorded" for key in TYPES if key not in seen)
    for (api, side), count in sorted(seen.items()):
        print(f"{api}: {count} different {side}s")
    print("\n".join(sorted(found)) or "All are of the vendors' types.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
