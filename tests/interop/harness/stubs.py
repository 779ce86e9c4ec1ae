"""Lays out a project for each language, with the commands that the docs give for its stubs."""

import shutil

from harness import markdown
from harness.paths import HOME, ROOT, SUITE
from harness.programs import output

GUIDE = ROOT / "docs/other-languages.md"

PYTHON = HOME / "python"
NODE = HOME / "node"
GO = HOME / "go/src/example.com/app"
JAVA = HOME / "java"

# The guide's heading, the folder under languages/, and the project that is made of it.
PROJECTS = [
    ("Python", "python", PYTHON),
    ("Node.js", "node", NODE),
    ("Go", "go", GO),
    ("Java", "java", JAVA),
]


def generate() -> None:
    scripts = [block for block in markdown.blocks(GUIDE) if block.language == "sh"]
    for heading, folder, project in PROJECTS:
        shutil.rmtree(project, ignore_errors=True)
        shutil.copytree(SUITE / "languages" / folder, project)
        shutil.copytree(ROOT / "proto/zset", project / "proto/zset")
        (script,) = (block.text for block in scripts if block.heading == heading)
        output("bash", "-ec", script, cwd=project)


if __name__ == "__main__":
    generate()
