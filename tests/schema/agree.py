"""Checks that a real validator with riegel's schema, and riegel's parser, judge policies alike."""
import json
import subprocess
import sys

import jsonschema

GOOD = [
    {},
    {"$schema": "policy.schema.json", "version": 1},
    {"presets": ["solo", "team", "github-read"]},
    {"limits": {"time": "1h30m", "memory": "1.5 GiB", "cpus": 0.5, "upload": 100}},
    {"network": {"allow": ["a.example", {"host": "b.example", "methods": "read"}]}},
    {"network": {"deny": [{"host": "a.example", "methods": ["POST"], "paths": ["/v1/**"]}]}},
    {"network": {"ask": [{"host": "a.example", "git": {"push": ["refs/**"], "delete": True}}]}},
    {"network": {"allow": [{"host": "a.example", "graphql": {"mutations": ["addComment"]}}]}},
    {"network": {"allow": [{"host": "db.example:5432", "protocol": "tcp", "private": True}]}},
    {"network": {"forward": [5432, "80"], "publish": ["auto", "8080:80", 3000]}},
    {"network": {"hosts": {"a.example": "127.0.0.1"}, "proxy": {"url": "", "bypass": ["a.test"]}}},
    {"credentials": {"KEY": {"from": {"command": ["true"]}, "hosts": ["a.example"]}}},
    {"credentials": {"AWS": {"type": "aws", "hosts": ["a.example"]}}},
    {"commands": {"ask": ["git push"]}, "tools": {"deny": ["server/*"]}},
    {"verify": {"accept": {"some-probe": "why"}}},
    {"env": {"pass": ["LC_*"], "set": {"CI": ""}}, "files": {"hide": ["*.pem"], "read": ["/usr"]}},
]

BAD = [
    [],
    {"$schema": 1},
    {"version": 2},
    {"netwrok": {}},
    {"network.allow": []},
    {"presets": ["nmp"]},
    {"tier": "docker"},
    {"supplies": {}},
    {"limits": {"time": "soon"}},
    {"limits": {"memory": "8X"}},
    {"limits": {"processes": 1.5}},
    {"network": {"quiet": []}},
    {"network": {"otherwise": "allow"}},
    {"network": {"allow": "a.example"}},
    {"network": {"allow": [{"methods": "read"}]}},
    {"network": {"allow": [{"host": "a.example", "methods": []}]}},
    {"network": {"allow": [{"host": "a.example", "model": "x"}]}},
    {"network": {"allow": [{"host": "a.example", "git": {"push": ["main"]}}]}},
    {"network": {"forward": [65536]}},
    {"credentials": {"KEY": {"from": {"env": "KEY"}}}},
    {"credentials": {"KEY": {"from": {"value": "x"}, "hosts": ["a.example"]}}},
    {"credentials": {"KEY": {"from": {"env": "KEY"}, "hosts": ["*"]}}},
    {"env": {"set": {"A-B": "1"}}},
    {"files": {"read": ["/usr/*"]}},
    {"files": {"hide": ["!x"]}},
    {"commands": {"deny": ["git *"]}},
    {"tools": {"deny": ["server"]}},
    {"verify": {"accept": {"some-probe": ""}}},
]


def nested(names, value):
    return {names[0]: nested(names[1:], value)} if names else value


def probes(schema, names=()):
    """Yields, for every key, each choice and default as good, and wrong types as bad."""
    for name, key in schema["properties"].items():
        path = (*names, name)
        if "properties" in key:
            yield nested(path, {"unknown": 1}), False
            yield from probes(key, path)
        elif "(managed only)" not in key.get("description", ""):
            for value in key.get("enum", []) + ([key["default"]] if "default" in key else []):
                yield nested(path, value), True
            for value in (None, [None], {"A": None}):
                yield nested(path, value), False


def parser_accepts(policy):
    with open("probe.json", "w", encoding="utf-8") as file:
        json.dump(policy, file)
    check = ["riegel", "policy", "check", "--policy", "probe.json"]
    status = subprocess.run(check, capture_output=True, check=False).returncode
    assert status in (0, 1), (policy, status)
    return status == 0


def main():
    schema = json.load(sys.stdin)
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    cases = [(each, True) for each in GOOD] + [(each, False) for each in BAD] + list(probes(schema))
    wrong = 0
    for policy, good in cases:
        verdicts = validator.is_valid(policy), parser_accepts(policy)
        if verdicts != (good, good):
            print(f"{json.dumps(policy)}: wanted {good}; schema and parser say {verdicts}")
            wrong += 1
    print(f"{len(cases)} policies, {wrong} judged wrongly")
    return wrong > 0


sys.exit(main())
