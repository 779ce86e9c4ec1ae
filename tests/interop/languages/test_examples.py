"""Each language's example and traps, in the project that harness/stubs.py laid out for it."""

import re
from pathlib import Path

import pytest

from harness import markdown
from harness.programs import output
from harness.stubs import GO, GUIDE, JAVA, NODE, PYTHON

JARS = [
    "protobuf",
    "grpc-api",
    "grpc-protobuf",
    "grpc-stub",
    "guava",
    "geronimo-annotation-1.3-spec",
]


@pytest.mark.parametrize(
    ("project", "command"),
    [(PYTHON, "python example.py"), (NODE, "node example.js"), (GO, "go run .")],
    ids=["python", "node", "go"],
)
def test_example_prints_what_the_guide_shows(project: Path, command: str, address: str):
    (shown,) = (block.text for block in markdown.blocks(GUIDE) if block.language == "text")
    assert output(*command.split(), address, cwd=project) == shown


def test_node_traps(address: str):
    report = output("node", "--test-reporter=tap", "traps.test.js", cwd=NODE, ZSET_ADDR=address)
    assert re.search(r"^# pass [1-9]", report, re.MULTILINE)


def test_go_traps(address: str):
    report = output("go", "test", "-v", "-count=1", "-vet=off", ".", cwd=GO, ZSET_ADDR=address)
    assert "--- PASS" in report


def test_go_renames_no_field():
    # protoc-gen-go ends a name with an underscore when it clashes.
    messages = (GO / "zset/v1/zset.pb.go").read_text(encoding="utf-8")
    assert "type ZAddRequest struct" in messages
    assert re.findall(r"\b[A-Z]\w*_\b", messages) == []


def test_java_stubs_compile_and_keep_their_names(tmp_path: Path):
    classpath = ":".join([str(tmp_path), *(f"/usr/share/java/{jar}.jar" for jar in JARS)])
    # So short a run does not repay the optimising compiler.
    flags = ["-J-XX:TieredStopAtLevel=1", "-encoding", "UTF-8", "-cp", classpath, "-d"]
    output("javac", *flags, tmp_path, *JAVA.rglob("*.java"))
    assert output("java", "-ea", "-cp", classpath, "Traps") == "ok\n"
