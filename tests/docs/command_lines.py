"""Checks each `riegel ...` in the code of the given pages against the program's own tables.

Prints what is wrong, and last the number of command lines.
"""

import functools
import re
import subprocess
import sys
from pathlib import Path

AGENTS = {"claude", "codex", "copilot"}


@functools.cache
def offers(*words):
    lines = subprocess.check_output(["riegel", "--complete", *words], text=True).splitlines()
    return {line.split("\t")[0] for line in lines[1:]}


def command_lines(text):
    for index, part in enumerate(re.split(r"^ *```", text, flags=re.M)):
        if index % 2 == 0:
            yield from re.findall(r"`riegel\s+([^`]+)`", part)
        elif not part.startswith("text"):
            joined = part.replace("\\\n", " ")
            yield from re.findall(r"(?:^ *|\$ |&& |run: )riegel ([^#|&\n]+)", joined, flags=re.M)


def faults(line):
    words = re.sub(r"'[^']*'|[][]", "", line).split()
    command = words[:1] if re.fullmatch(r"[a-z]+", words[0]) else []
    if command and command[0] not in offers(""):
        yield command[0]
        return
    for word in words:
        if word == "--" or (word in AGENTS and (not command or command[0] in AGENTS)):
            return
        flag = re.match(r"--[a-z-]+", word)
        if flag and flag[0] not in offers(*command, "-") | {"--complete"}:
            yield flag[0]


def main():
    lines = [(page, line) for page in map(Path, sys.argv[1:]) if page.exists()
             for line in command_lines(page.read_text())]
    wrong = [f"{page}: '{word}' in: riegel {line}" for page, line in lines for word in faults(line)]
    print(*wrong, len(lines), sep="\n")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
