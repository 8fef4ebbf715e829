"""An S3 bucket on loopback that fails on request. It checks signatures as Amazon documents them."""

import hashlib
import hmac
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

AUTHORIZATION = r"AWS4-HMAC-SHA256 Credential=([^/]+)/([^,]+), ?SignedHeaders=([^,]+), ?Signature=(\w+)"


def keys(name):
    """A session's id, secret and token."""
    return f"ID{name}", f"secret/{name}", f"token+{name}=" * 200


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def reply(self, status, body=b"", headers=(), cut=False):
        self.send_response(status)
        for name, value in (*headers, ("Content-Length", len(body))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut else body)
        self.close_connection = cut

    def refuse(self, status, code, headers=()):
        quoted = self.headers.get("x-amz-security-token")  # As Amazon does.
        self.reply(status, f"<Error><Code>{code}</Code><Token-0>{quoted}</Token-0></Error>".encode(), headers)

    def refusal(self, body):
        key_id, scope, names, signature = re.fullmatch(AUTHORIZATION, self.headers["Authorization"]).groups()
        session, names = key_id.removeprefix("ID"), names.split(";")
        _, secret, token = keys(session)
        lines = "".join(f"{name}:{self.headers[name].strip()}\n" for name in sorted(names))
        canonical = "\n".join([self.command, self.path, "", lines, ";".join(names), hashlib.sha256(body).hexdigest()])
        text = ["AWS4-HMAC-SHA256", self.headers["x-amz-date"], scope, hashlib.sha256(canonical.encode()).hexdigest()]
        key = f"AWS4{secret}".encode()
        for link in (*scope.split("/"), "\n".join(text)):
            key = hmac.digest(key, link.encode(), "sha256")
        unsigned = {name.lower() for name in self.headers if name.lower().startswith("x-amz-")} - set(names)
        if key.hex() != signature or unsigned or self.headers["x-amz-security-token"] != token:
            return 403, "SignatureDoesNotMatch"
        if scope.split("/")[1] != self.server.region:
            return 301, "PermanentRedirect", [("x-amz-bucket-region", self.server.region)]
        return (400, "ExpiredToken") if session in self.server.expired else None

    def serve(self):
        bucket, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if refusal := self.refusal(body):
            return self.refuse(*refusal)
        bucket.requests.append((self.command, self.headers.get("Range")))
        faults = bucket.faults[self.command]
        fault = faults.pop(0) if faults else None
        if fault in (500, 503):
            self.refuse(fault, "InternalError")
        elif fault == "hang up":
            self.close_connection = True
        elif self.command == "PUT":
            bucket.objects[self.path] = body
            self.reply(200)
        elif self.command == "DELETE":
            bucket.objects.pop(self.path, None)
            self.reply(204)
        elif self.path not in bucket.objects:
            self.refuse(403, "AccessDenied")  # What keys get that may not list the bucket.
        else:
            first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
            content = bucket.objects[self.path][first : last + 1]
            self.reply(206, content, cut=fault == "cut") if content else self.refuse(416, "InvalidRange")

    do_GET = do_PUT = do_DELETE = serve


class MockS3(ThreadingHTTPServer):
    """A context manager. Each request takes the next of its method's `faults`: 500, 503, "hang up", "cut" or None."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.objects, self.requests, self.expired, self.region = {}, [], set(), "us-east-1"
        self.faults = {"GET": [], "PUT": [], "DELETE": []}
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
