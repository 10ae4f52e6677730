"""Sends each message in two frames, and prints each reply: socket_client.py URL KEY MESSAGE..."""

import asyncio
import sys

import websockets


async def main(url, key, *messages):
    async with websockets.connect(url, extra_headers={"Authorization": f"Bearer {key}"}) as socket:
        for message in messages:
            await socket.send([message[:3], message[3:]])
            print(await socket.recv(), flush=True)


asyncio.run(main(*sys.argv[1:]))
