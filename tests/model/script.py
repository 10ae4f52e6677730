"""Decides what the mock model does next, whichever API the agent speaks.

A script is a JSON list of steps: {"shell": TEXT}, {"write": PATH, "content": TEXT} or
{"tool": NAME, "input": OBJECT}. A conversation that holds N tool results gets step N + 1, and one
that has been through them all gets FINAL_WORDS.
"""

import json
from collections import namedtuple

FINAL_WORDS = "The script is finished."
SHELLS = ("Bash", "bash", "exec_command", "exec")
# Codex hands a command back after 30 seconds at most, which an emulated guest can need.
RUN_TO_THE_END = """// @exec: {"yield_time_ms": 900000}
let result = await tools.exec_command(%s);
while (result.session_id) {
  const more = await tools.write_stdin({session_id: result.session_id, yield_time_ms: 30000});
  result = {...more, output: result.output + more.output};
}
text(result);"""

# Either `text`, or a call of `tool`. Arguments that are a string go to a free-form tool.
Turn = namedtuple("Turn", "text tool arguments", defaults=(None, None, None))


def objects(value):
    """Every JSON object in the value, outermost first."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from objects(item)


def offered_tools(request):
    lists = (o["tools"] for o in objects(request) if isinstance(o.get("tools"), list))
    return {tool.get("function", tool).get("name") for tools in lists for tool in tools}


def tool_results(request):
    """The results that the request carries, each as one string."""
    kinds = ("tool_result", "function_call_output", "custom_tool_call_output")
    results = []
    for item in objects([request.get("messages"), request.get("input")]):
        if item.get("role") == "tool" or item.get("type") in kinds:
            result = item.get("content", item.get("output", ""))
            parts = (o.get("text", "") for o in objects(result))
            results.append(result if isinstance(result, str) else "\n".join(parts))
    return results


def script_call(function, argument):
    """Codex's default model calls every tool from JavaScript."""
    return Turn(tool="exec", arguments=f"text(await tools.{function}({json.dumps(argument)}));")


def shell_turn(command, tools):
    waiting = {"cmd": command, "yield_time_ms": 30000}
    if "exec" in tools:
        return Turn(tool="exec", arguments=RUN_TO_THE_END % json.dumps(waiting))
    if "exec_command" in tools:
        return Turn(tool="exec_command", arguments=waiting)
    name = "Bash" if "Bash" in tools else "bash"
    return Turn(tool=name, arguments={"command": command, "description": "A step"})


def write_turn(path, content, tools):
    if "Write" in tools:
        return Turn(tool="Write", arguments={"file_path": path, "content": content})
    if "create" in tools:
        return Turn(tool="create", arguments={"path": path, "file_text": content})
    added = ["+" + line for line in content.splitlines()]
    patch = "\n".join(["*** Begin Patch", f"*** Add File: {path}", *added, "*** End Patch", ""])
    if "exec" in tools:
        return script_call("apply_patch", patch)
    return Turn(tool="apply_patch", arguments=patch)


def next_turn(script, tools, done):
    if tools.isdisjoint(SHELLS):
        return Turn("Aside")  # a request for a title, or the like
    if done >= len(script):
        return Turn(FINAL_WORDS)
    step = script[done]
    if "shell" in step:
        return shell_turn(step["shell"], tools)
    if "write" in step:
        return write_turn(step["write"], step["content"], tools)
    if "exec" in tools:
        return script_call(step["tool"], step["input"])
    return Turn(tool=step["tool"], arguments=step["input"])
