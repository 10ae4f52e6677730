#!/usr/bin/env python3
"""Enforces the test cluster's NetworkPolicies, as a network plug-in would: enforce.py FOLDER

It reads the real objects, and keeps the node's nftables rules in step with them. It knows the
selectors and ports that riegel uses, and fails on anything else.
"""

import json
import socket
import ssl
import sys
import time
import urllib.request

TLS = ssl.create_default_context(cafile=f"{sys.argv[1]}/cert.pem")
WAYS = {"Egress": ("egress", "to", "saddr", "daddr"),
        "Ingress": ("ingress", "from", "daddr", "saddr")}


def items(group, kind):
    request = urllib.request.Request(f"https://127.0.0.1:6443/{group}/namespaces/agents/{kind}",
                                     headers={"Authorization": "Bearer admin-token"})
    with urllib.request.urlopen(request, context=TLS) as reply:
        return json.load(reply)["items"]


def addresses(pods, selector):
    assert set(selector) <= {"matchLabels"}, selector
    wanted = selector.get("matchLabels", {}).items()
    return [pod["status"]["podIP"] for pod in pods
            if "podIP" in pod["status"] and wanted <= pod["metadata"].get("labels", {}).items()]


def chain(way, policies, pods):
    """Yield the rules of one direction: all that any policy allows, then the isolation."""
    key, side, own, other = WAYS[way]
    isolated = set()
    for spec in (policy["spec"] for policy in policies if way in policy["spec"]["policyTypes"]):
        for address in addresses(pods, spec["podSelector"]):
            isolated.add(address)
            for rule in spec.get(key, []):
                peers = [f"ip {other} {peer}" for entry in rule[side]
                         for peer in addresses(pods, entry["podSelector"])] \
                    if side in rule else [""]
                yield from (f"ip {own} {address} {peer} {port['protocol'].lower()} "
                            f"dport {port['port']} accept"
                            for peer in peers for port in rule["ports"])
    yield from (f"ip {own} {address} drop" for address in sorted(isolated))


def ruleset():
    policies = items("apis/networking.k8s.io/v1", "networkpolicies")
    pods = items("api/v1", "pods")
    lines = ["flush ruleset", "table ip policies {"]
    for way, hook in ("Egress", "forward"), ("Egress", "input"), ("Ingress", "forward"):
        lines += [f"chain {way}_{hook} {{", f"type filter hook {hook} priority 0;",
                  "ct state established accept", *chain(way, policies, pods), "}"]
    return "\n".join([*lines, "}"])


def install(rules):
    with socket.create_connection(("10.77.0.2", 23)) as shell:
        shell.sendall(f"nft -f - 2>&1 <<END\n{rules}\nEND\nexit\n".encode())
        complaint = shell.makefile().read()
    assert not complaint, complaint


def main():
    installed = None
    while True:
        rules = ruleset()
        if rules != installed:
            install(rules)
            installed = rules
        time.sleep(0.5)


if __name__ == "__main__":
    main()
