#!/usr/bin/env python3
"""The test cluster's DNS: every name under .test is 10.77.0.1. It prints each query."""

import socket

RECORD = bytes.fromhex("c00c 0001 0001 00000000 0004") + socket.inet_aton("10.77.0.1")

with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as server:
    server.bind(("10.77.0.1", 53))
    while True:
        query, client = server.recvfrom(512)
        labels, at = [], 12
        while query[at]:
            labels.append(query[at + 1:at + 1 + query[at]].decode())
            at += 1 + query[at]
        print(client[0], ".".join(labels), flush=True)
        found = labels[-1:] == ["test"] and query[at + 1:at + 3] == b"\0\1"
        server.sendto(query[:2] + bytes([0x81, 0x80, 0, 1, 0, found, 0, 0, 0, 0])
                      + query[12:at + 5] + RECORD * found, client)
