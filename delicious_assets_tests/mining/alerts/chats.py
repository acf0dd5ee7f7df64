"""A loopback server that enforces each chat service's documented rules, and keeps what a person would see."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


class Refused(Exception):
    pass


def require(condition):
    if not condition:
        raise Refused


def slack(body, _):
    """Slack splits a text at 4,000 characters, through any link."""
    require(0 < len(body.get("text", "")) <= 4000)
    return body["text"]


def mattermost(body, _):
    require(0 < len(body.get("text", "")) <= 16_383)
    return body["text"]


def discord(body, _):
    require(0 < len(body.get("content", "").encode("utf-16-le")) <= 2 * 2000)
    # A webhook may set only SUPPRESS_EMBEDS and SUPPRESS_NOTIFICATIONS.
    require(not body.get("flags", 0) & ~(4 | 4096))
    return body["content"]


def teams(body, size):
    """A workflow answers 202 to anything, and only then fails. The tests see that as a refusal."""
    require(size <= 28 * 1024 and body.get("type") == "message" and body.get("attachments"))
    (attachment,) = body["attachments"]
    card = attachment["content"]
    require(attachment["contentType"] == "application/vnd.microsoft.card.adaptive")
    require(card["type"] == "AdaptiveCard" and card["version"] <= "1.5")
    require(all(block["type"] == "TextBlock" and block["wrap"] for block in card["body"]))
    return "\n\n".join(block["text"].replace("\r", "\n") for block in card["body"])


def google_chat(body, size):
    require(body.keys() <= {"text", "cardsV2", "thread"} and size <= 32_000)
    require(0 < len(body.get("text", "")) <= 4096)
    return body["text"]


def matrix(body, _):
    """Hookshot's event holds the text, its HTML and the whole payload, and an event has at most 64 KiB."""
    text = body["text"]
    html = re.sub(r"https?://[^\s)]+", r'<a href="\g<0>">\g<0></a>', text).replace("\n", "</li>\n<li>")
    require(len(json.dumps({"body": text, "formatted_body": html, "webhook_data": body})) <= 65_536 - 1000)
    return text


SERVICES = {rules.__name__: rules for rules in (slack, mattermost, discord, teams, google_chat, matrix)}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            require(self.headers["Content-Type"] == "application/json")
            self.server.shown.append(self.server.rules(json.loads(raw), len(raw)))
            self.server.bodies.append(json.loads(raw))
            self.send_response_only(200)
        except Refused:
            self.send_response_only(400)
        self.end_headers()


@contextmanager
def chat(service):
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.rules, server.shown, server.bodies = SERVICES[service], [], []
        server.url = f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
