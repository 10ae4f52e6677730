"""Generates shell scripts, and checks that riegel finds just the commands that shfmt finds.

usage: compare_shfmt.py SEED COUNT
"""
import json
import random
import subprocess
import sys

# Each capital letter stands for something generated: see Generator.fill.
COMMANDS = [
    "N W W", "N", "N W >W", "v=W N W", "2>&1 N <W", "v=W", "v+=(W W)", "v[A]=W N", "N W &>>W",
    "N <<<W", "{fd}>W N", "N \\\n W", "export v=W", "local -a v=(W)", "! N", "time -p N W",
    "N # D )\n N", "N W | N", "N |& N W",
]
COMPOUNDS = [
    "( L )", "{ L; }", "if L; then L; fi", "if L\nthen L\nelif L; then L; else L; fi >W",
    "while L; do L; done", "until L; do L; done <W", "for v in W W; do L; done",
    "for v do L; done", "for ((v = A; v < 3; v++)); do L; done", "select v in W; do L; done",
    "case W in W) L;; (W|W) L;& *) L;;& x) ;; esac", "case W in\n W)\n L\nesac",
    "f() { L; }", "function f { L; }", "function f() ( L )", "[[ W == W && ( -n W || W < W ) ]]",
    "[[ W =~ ^(a|b)+$ ]]", "(( A ))", "C && C", "C ||\n C", "C & C", "coproc v { L; }",
    "{ N <<E1\ntext ' $( S ) \\$(D) \"\nE1\n}", "{ N <<'E2' | N\n$(D) `D` )\nE2\n}",
    "{ N <<-E3 <<\\E4; N\n\t${v:-$( S )}\n\tE3\n$(D)\nE4\n}",
]
PLAIN_WORDS = [
    "a", "-x", "'D; )'", "\"D | (\"", "a\\ \\;b", "$v", "${v}", "\"$@\"", "$'\\'D'", "a#b", "*.c",
    "{a,b}", "'$(D)'", "\"\\$(D) \\`D\\`\"", "${#v}", "${v%%)*}", "$\"a\"", "do", "fi", "@(a|b)",
]
WORDS = [
    "$( L )", "\"a $( L ) b\"", "`B`", "\"`B`\"", "${v:-X}", "\"${v:-$( L )}\"", "${v/a/$( S )}",
    "$(( A ))", "a$( S )'b'\"$( S )\"", "${v[A]}", "$(\nL\n)",
]
# Not within ${...}, where bash runs them and shfmt sees only text.
PROCESSES = ["<( L )", ">( L )", "a<( S )"]
ARITHMETIC = ["1", "v + (2 * 3)", "$( S ) + 1", "1 << 2", "`B`"]
BACKQUOTED = ["N a", "N 'a'; N", "N \\`N\\`", "N $(N)"]
NAMES = ["c{}", "'c{}'", "\"c\"{}", "\\c{}", "c''{}"]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0

    def pick(self, depth, *tables):
        table = self.random.choice(tables) if depth > 0 else tables[0]
        return self.expand(self.random.choice(table), depth - 1)

    def fill(self, letter, depth):
        if letter == "N":
            self.count += 1
            return self.random.choice(NAMES).format(self.count)
        if letter == "L":
            parts = [self.fill("C", depth) for _ in range(self.random.randint(1, 2))]
            return self.random.choice(["; ", "\n"]).join(parts)
        tables = {
            "C": (COMMANDS, COMPOUNDS), "S": (["N a", "N | N"],), "B": (BACKQUOTED,),
            "W": (PLAIN_WORDS, PLAIN_WORDS, WORDS, WORDS + PROCESSES), "X": (PLAIN_WORDS, WORDS),
            "A": (ARITHMETIC,), "D": (["decoy"],),
        }
        return self.pick(depth, *tables[letter]) if letter in tables else letter

    def expand(self, template, depth):
        return "".join(self.fill(letter, depth) for letter in template)


def literal(word):
    """A word of shfmt's without its quotes, or None if it holds an expansion."""
    text = ""
    for part in word.get("Parts", []):
        if part["Type"] == "DblQuoted":
            value = literal(part)
        else:
            value = part.get("Value", "") if part["Type"] in ("Lit", "SglQuoted") else None
        if value is None:
            return None
        text += value.replace("\\", "")
    return text


def calls(node):
    """Each simple command in shfmt's tree, as its name and its number of words."""
    if isinstance(node, dict):
        if node.get("Type") == "CallExpr" and node.get("Args"):
            yield literal(node["Args"][0]), len(node["Args"])
        if node.get("Type") == "DeclClause":
            yield node["Variant"]["Value"], 1 + len(node["Args"])
        node = list(node.values())
    for child in node if isinstance(node, list) else []:
        yield from calls(child)


def run(command, text):
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    return json.loads(done.stdout) if done.returncode == 0 else None


def main(seed, count):
    compared = commands = doubted = 0
    for number in range(count):
        text = Generator(f"{seed}/{number}").fill("L", 4) + "\n"
        tree = run(["shfmt", "--to-json", "--language-dialect", "bash"], text)
        if tree is None:
            continue
        ours = run(["tool-shell-commands"], text)
        expected = sorted(calls(tree), key=str)
        found = sorted(((words[0], len(words)) for words in ours["commands"]), key=str)
        if found != expected:
            sys.exit(f"script {number} ({ours['doubt']}): {set(found) ^ set(expected)}\n{text}")
        compared += 1
        commands += len(found)
        doubted += ours["doubt"] is not None
    print(f"{compared} scripts, {commands} commands, {doubted} doubted")
    if compared < count * 0.7 or doubted > count * 0.05:
        sys.exit("too few scripts were really compared")


main(sys.argv[1], int(sys.argv[2]))
