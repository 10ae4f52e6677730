"""The vendors' idea of who is logged in. A refresh token works once, as the real ones do."""

import base64
import json
import secrets
import threading
import time

ACCOUNT = "11111111-2222-4333-8444-555555555555"


def chatgpt_token(lifetime):
    claims = {
        "exp": int(time.time()) + lifetime,
        "jti": secrets.token_hex(16),
        "email": "test@example.org",
        "https://api.openai.com/auth": {"chatgpt_account_id": ACCOUNT, "chatgpt_plan_type": "plus"},
    }
    parts = (b'{"alg":"RS256"}', json.dumps(claims).encode(), secrets.token_bytes(48))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


class Accounts:
    """Keeps the valid tokens in the files `keys` and `refresh-tokens`, one a line."""

    def __init__(self, folder):
        self.keys = folder / "keys"
        self.refresh_tokens = folder / "refresh-tokens"
        self.lock = threading.Lock()

    def knows(self, headers):
        authorization = headers.get("Authorization", "")
        if authorization.startswith("AWS4-HMAC-SHA256 Credential="):
            offered = authorization.split("=")[1].split("/")[0]
        else:
            offered = headers.get("x-api-key") or authorization.split(" ")[-1]
        with self.lock:
            return offered in self.keys.read_text().split()

    def refresh(self, request, chatgpt):
        """Returns the token endpoint's reply, or None if the token is not or no longer valid."""
        time.sleep(0.5)  # long enough for a second client's refresh to overlap
        with self.lock:
            valid = self.refresh_tokens.read_text().split()
            if request.get("grant_type") != "refresh_token" or not request.get("client_id"):
                return None
            if request.get("refresh_token") not in valid:
                return None
            if chatgpt:
                reply = dict(access_token=chatgpt_token(3600), id_token=chatgpt_token(3600),
                             refresh_token="rt_" + secrets.token_urlsafe(40))
            else:
                reply = dict(access_token="sk-ant-oat01-" + secrets.token_urlsafe(60),
                             refresh_token="sk-ant-ort01-" + secrets.token_urlsafe(60),
                             expires_in=3600, scope="user:inference user:profile")
            valid[valid.index(request["refresh_token"])] = reply["refresh_token"]
            self.refresh_tokens.write_text("\n".join(valid) + "\n")
            with self.keys.open("a") as keys:
                print(reply["access_token"], file=keys)
            return reply


if __name__ == "__main__":
    import sys
    print(chatgpt_token(int(sys.argv[1])))
