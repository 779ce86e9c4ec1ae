"""The real grpcurl: every example in the docs, and what it needs from the server."""

import json
import re
from pathlib import Path

import pytest

from harness import markdown
from harness.paths import ROOT
from harness.programs import attempt, output

DOCUMENTED_ADDRESS = "127.0.0.1:50051"


def examples(document: Path) -> list[tuple[str, str | None]]:
    """Each script that calls grpcurl, and the JSON block after it in the same section."""
    blocks = markdown.blocks(document)
    found = []
    for block, after in zip(blocks, [*blocks[1:], None], strict=False):
        if block.language == "sh" and re.search(r"\bgrpcurl +[-\\]", block.text):
            shown = after and (after.language, after.heading) == ("json", block.heading)
            found.append((block.text, after.text if shown else None))
    return found


def messages(text: str) -> list[object]:
    """grpcurl prints the messages of a stream one after another."""
    found = []
    while text := text.lstrip():
        message, end = json.JSONDecoder().raw_decode(text)
        found.append(message)
        text = text[end:]
    return found


def call(address: str, method: str, *requests: object):
    stdin = "".join(json.dumps(request, ensure_ascii=False) for request in requests)
    method = f"zset.v1.ZSetService/{method}"
    return attempt("grpcurl", "-plaintext", "-v", "-d", "@", address, method, stdin=stdin)


DOCUMENTS = [path for path in [*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")] if examples(path)]


def test_the_docs_have_examples():
    assert DOCUMENTS


@pytest.mark.parametrize("document", sorted(DOCUMENTS), ids=lambda path: path.name)
def test_examples_in(document: Path, address: str, tmp_path: Path):
    for script, shown in examples(document):
        assert DOCUMENTED_ADDRESS in script, f"not aimed at {DOCUMENTED_ADDRESS}:\n{script}"
        aimed = script.replace(DOCUMENTED_ADDRESS, address)
        done = attempt("bash", "-eo", "pipefail", "-c", aimed, cwd=tmp_path)
        if "-format-error" in script:
            # Such an example is there to show a refusal.
            assert done.returncode != 0, script
            printed = done.stdout + done.stderr
        else:
            assert done.returncode == 0, script + done.stderr
            printed = done.stdout
        if shown is not None:
            assert messages(printed) == messages(shown), script


def test_reflection_lists_and_describes(address: str):
    schema = (ROOT / "proto/zset/v1/zset.proto").read_text(encoding="utf-8")
    rpcs = {
        f"zset.v1.ZSetService.{name}" for name in re.findall(r"^ *rpc (\w+)", schema, re.MULTILINE)
    }
    assert "zset.v1.ZSetService" in output("grpcurl", "-plaintext", address, "list").split()
    listed = output("grpcurl", "-plaintext", address, "list", "zset.v1.ZSetService")
    assert set(listed.split()) == rpcs
    described = output("grpcurl", "-plaintext", address, "describe", "zset.v1.Entry")
    assert "optional double score = 2;" in described


@pytest.mark.parametrize("service", ["", "zset.v1.ZSetService"])
def test_health(address: str, service: str):
    request = json.dumps({"service": service})
    reply = output("grpcurl", "-plaintext", "-d", request, address, "grpc.health.v1.Health/Check")
    assert json.loads(reply) == {"status": "SERVING"}


def test_an_error_shows_its_details_and_trailers(address: str):
    commands = [{"sadd": {"key": "s", "members": ["a"]}}, {"zcard": {"key": "s"}}]
    done = call(address, "Transaction", {"commands": commands})
    assert "Code: FailedPrecondition" in done.stderr
    assert json.loads(done.stderr[done.stderr.index("{") :]) == {
        "@type": "type.googleapis.com/google.rpc.ErrorInfo",
        "domain": "zset",
        "reason": "WRONG_TYPE",
        "metadata": {"command_index": "1"},
    }
    assert "zset-reason: WRONG_TYPE" in done.stdout
    assert "zset-command-index: 1" in done.stdout


def test_members_outside_ascii_come_back_readable_and_in_byte_order(address: str):
    # In UTF-16 the emoji would come before U+FFFD.
    members = ["z", "é", "香蕉", "\ufffd", "🍌"]
    entries = [{"member": member, "score": 0} for member in reversed(members)]
    assert call(address, "ZAdd", {"key": "水果", "entries": entries}).returncode == 0
    printed = call(address, "ZRange", {"key": "水果"}).stdout
    assert re.findall(r'"member": "(.*)"', printed) == members


def test_a_misspelt_field_is_refused(address: str):
    assert "no known field named limt" in call(address, "ZRange", {"key": "z", "limt": 1}).stderr
