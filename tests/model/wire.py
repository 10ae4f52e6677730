"""Spells a turn as each vendor's API streams it."""

import base64
import json
import secrets
import struct
import zlib


def fresh(kind):
    return f"{kind}_{secrets.token_hex(12)}"


def anthropic_message(turn, model):
    if turn.tool:
        block = dict(type="tool_use", id=fresh("toolu"), name=turn.tool, input=turn.arguments)
    else:
        block = dict(type="text", text=turn.text)
    return dict(
        type="message", id=fresh("msg"), role="assistant", model=model, content=[block],
        stop_reason="tool_use" if turn.tool else "end_turn",
        usage=dict(input_tokens=9, output_tokens=9),
    )


def anthropic_events(turn, model):
    message = anthropic_message(turn, model)
    block = message["content"][0]
    if turn.tool:
        opened = {**block, "input": {}}
        delta = dict(type="input_json_delta", partial_json=json.dumps(turn.arguments))
    else:
        opened = {**block, "text": ""}
        delta = dict(type="text_delta", text=turn.text)
    return [
        dict(type="message_start", message={**message, "content": [], "stop_reason": None}),
        dict(type="content_block_start", index=0, content_block=opened),
        dict(type="content_block_delta", index=0, delta=delta),
        dict(type="content_block_stop", index=0),
        dict(type="message_delta", delta=dict(stop_reason=message["stop_reason"]),
             usage=message["usage"]),
        dict(type="message_stop"),
    ]


def responses_item(turn):
    if not turn.tool:
        text = dict(type="output_text", text=turn.text, annotations=[])
        return dict(type="message", id=fresh("msg"), role="assistant", content=[text])
    call = dict(id=fresh("item"), call_id=fresh("call"), name=turn.tool, status="completed")
    if isinstance(turn.arguments, str):
        return dict(call, type="custom_tool_call", input=turn.arguments)
    return dict(call, type="function_call", arguments=json.dumps(turn.arguments))


def responses_events(turn, model):
    """A turn of None is an empty response, which answers a WebSocket's warm-up request."""
    items = [responses_item(turn)] if turn else []
    response = dict(id=fresh("resp"), object="response", model=model, created_at=1, output=[])
    usage = dict(input_tokens=9, output_tokens=9, total_tokens=18)
    events = [dict(type="response.created", response=response)]
    for item in items:
        events.append(dict(type="response.output_item.added", output_index=0, item=item))
        events.append(dict(type="response.output_item.done", output_index=0, item=item))
    finished = dict(response, status="completed", output=items, usage=usage)
    return events + [dict(type="response.completed", response=finished)]


def chat_completion(turn, model):
    message = dict(role="assistant", content=turn.text)
    if turn.tool:
        function = dict(name=turn.tool, arguments=json.dumps(turn.arguments))
        call = dict(index=0, id=fresh("call"), type="function", function=function)
        message["tool_calls"] = [call]
    choice = dict(index=0, message=message, finish_reason="tool_calls" if turn.tool else "stop")
    return dict(
        id=fresh("chatcmpl"), object="chat.completion", created=1, model=model, choices=[choice],
        usage=dict(prompt_tokens=9, completion_tokens=9, total_tokens=18),
    )


def chat_events(turn, model):
    chunk = dict(chat_completion(turn, model), object="chat.completion.chunk")
    chunk["choices"][0]["delta"] = chunk["choices"][0].pop("message")
    return [chunk, "[DONE]"]


def server_sent(events):
    lines = []
    for event in events:
        if isinstance(event, dict) and "type" in event:
            lines.append(f"event: {event['type']}\n")
        lines.append(f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n")
    return "".join(lines).encode()


def aws_event_stream(events):
    """Bedrock's binary framing."""
    fields = {":event-type": "chunk", ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in fields.items()
    )
    stream = b""
    for event in events:
        payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()})
        frame = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
        frame += struct.pack(">I", zlib.crc32(frame)) + headers + payload.encode()
        stream += frame + struct.pack(">I", zlib.crc32(frame))
    return stream


def websocket_frame(payload, opcode=1):
    if len(payload) < 126:
        return struct.pack(">BB", 0x80 | opcode, len(payload)) + payload
    if len(payload) < 65536:
        return struct.pack(">BBH", 0x80 | opcode, 126, len(payload)) + payload
    return struct.pack(">BBQ", 0x80 | opcode, 127, len(payload)) + payload


def websocket_messages(stream):
    """Yields a client's text messages until it closes."""
    message = b""
    while len(head := stream.read(2)) == 2 and head[0] & 15 != 8:
        length = head[1] & 127
        if length >= 126:
            length = int.from_bytes(stream.read(2 if length == 126 else 8), "big")
        mask = stream.read(4)
        payload = bytes(byte ^ mask[i % 4] for i, byte in enumerate(stream.read(length)))
        if head[0] & 8:
            continue
        message += payload
        if head[0] & 0x80:
            yield message
            message = b""
