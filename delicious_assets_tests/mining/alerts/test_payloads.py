"""Each chat service accepts our messages, and they show a person what to review."""

import re
from datetime import UTC, datetime

import pytest

from delicious_assets.errors import InputError
from delicious_assets.mining.alerts import webhook
from delicious_assets.mining.alerts.payloads import Announcer, choose_format
from delicious_assets.settings.alerts import AlertSettings
from delicious_assets_tests.mining.alerts.chats import SERVICES, chat
from delicious_assets_tests.studies import run

EXPLORER = "https://explorer.example.org"
HOSTILE = (
    "@everyone <!channel> <users/all> <at>Al</at> @room [x](http://a.example) "
    "www.b.example *b* _i_ ~s~ `c` #d :e:"
)
DATA = {"text", "study", "is_synthetic", "waiting", "alerts"}


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def flag(number, members=1, status="new"):
    kind = "ring" if members > 1 else "account"
    return {
        "alert": f"{kind}-{number:010x}",
        "kind": kind,
        "status": status,
        "ring": number if members > 1 else None,
        "users": [f"{HOSTILE} {member}" for member in range(members)],
        "posts": [500] * members,
        "signs": [] if members > 1 else ["rate", "copied_tags"],
        "reason": HOSTILE * 5,
        "new_evidence": None,
        "last_active_at": datetime(2024, 5, 2, tzinfo=UTC),
    }


def deliver(service, flags, *, form=None, waiting=None, study="club", explorer=EXPLORER):
    """Send the flags to a loopback stand-in for the service, and return the server."""
    settings = AlertSettings(webhook_format=service)
    with chat(service) as server:
        form = form or choose_format(server.url, settings)
        announcer = Announcer(form, waiting or len(flags), study, explorer_url=explorer)
        while flags:
            message, sent = announcer.next_message(flags[:100])
            assert webhook.post(server.url, message, settings) is None
            flags = flags[len(sent) :]
    return server


def format_at(url):
    """Return the format for an address. Nothing is sent to it."""
    return choose_format(url, AlertSettings())


@pytest.mark.parametrize("explorer", [None, f"{EXPLORER}/{'long' * 42}/"])
@pytest.mark.parametrize("service", SERVICES)
def test_a_long_queue_arrives_whole_and_in_order_with_the_number_waiting(service, explorer):
    flags = [flag(number, members=1 + number % 4) for number in range(130, 0, -1)]
    shown = deliver(service, flags, waiting=1234, study="𝔠" * 200, explorer=explorer).shown
    assert all(text.startswith("1,234 flags await") for text in shown)
    lines = [line for text in shown for line in text.splitlines()[2:]]
    assert [re.search(r"\w+-\w{10}", line)[0] for line in lines] == [each["alert"] for each in flags]
    assert sum(int(re.search(r"lists (\d+) of them", text)[1]) for text in shown) == 130


@pytest.mark.parametrize(
    ("service", "link"),
    [
        *((name, "<{url}|{id}>") for name in ("slack", "google_chat")),
        *((name, "[{id}]({url})") for name in ("mattermost", "discord", "teams", "matrix")),
    ],
)
def test_a_message_gives_the_study_and_each_flags_kind_size_and_link(service, link):
    (text,) = deliver(service, [flag(1, members=3), flag(2, status="grown")]).shown
    ring, account = (
        link.format(id=alert, url=f"{EXPLORER}/flags/{alert}")
        for alert in ("ring-0000000001", "account-0000000002")
    )
    assert text.replace("`", "").splitlines() == [
        "2 flags await delicious review in “club”. A flag is evidence, not guilt.",
        "",
        f"- Ring of 3 accounts, 1,500 posts in evidence: {ring}",
        f"- Account with 500 posts (rate, copied tags), grown since its review: {account}",
    ]


@pytest.mark.parametrize("service", SERVICES)
def test_no_name_can_ping_link_or_format(service):
    for study in (HOSTILE[:55], HOSTILE[55:], "{{DATE(x)}}\n> a||b||&amp;"):
        server = deliver(service, [flag(1, members=2), flag(2)], study=study, explorer=None)
        text = server.shown[0].replace("`delicious review`", "")
        assert not re.search(r"[@<>\[\]{}*_~`#|&/]|\w\.\w|:\w", text)
        assert "@" not in str(server.bodies)


def test_an_ordinary_name_of_a_study_is_kept():
    assert "“wahl_2021-küche हिन्दी”" in deliver("slack", [flag(1)], study="wahl_2021-küche हिन्दी").shown[0]


@pytest.mark.parametrize(
    ("url", "service"),
    [
        ("https://hooks.slack.com/services/T0/B0/x", "slack"),
        ("https://discord.com/api/webhooks/1/x?thread_id=2", "discord"),
        ("https://PTB.discordapp.com/api/v10/webhooks/1/x/", "discord"),
        ("https://chat.googleapis.com/v1/spaces/A/messages?key=k&token=t", "google_chat"),
        ("https://club.cloud.mattermost.com/hooks/x", "mattermost"),
        ("https://matrix.example.org/hookshot/webhooks/webhook/x", "matrix"),
        ("https://club.webhook.office.com/webhookb2/x", "teams"),
        ("https://hooks.slack.com/triggers/T0/1/x", "json"),
        ("https://n8n.example.org/webhook/0b6e3c0e-5d1a-4a54-9c0f-3f1f3c7d2a11", "json"),
        ("https://example.org/api/webhooks/1/x", "json"),
        ("https://discord.com@example.org/api/webhooks/1/x?from=hookshot/x", "json"),
        ("not an address", "json"),
    ],
)
def test_the_address_chooses_the_format_unless_the_setting_does(url, service):
    assert format_at(url) is choose_format("", AlertSettings(webhook_format=service))
    assert choose_format(url, AlertSettings(webhook_format="json")).has_data


@pytest.mark.parametrize(
    ("url", "service"),
    [
        ("https://chat.example.org/hooks/x", "mattermost"),
        ("https://bridge.example.org/webhook/x", "matrix"),
        ("https://prod-1.westus.logic.azure.com:443/workflows/1/triggers/manual/paths/invoke?sig=x", "teams"),
        (
            "https://a.1.environment.api.powerplatform.com/powerautomate/automations/direct/workflows/1",
            "teams",
        ),
    ],
)
def test_where_a_chat_and_a_program_have_like_addresses_both_are_served(url, service):
    flags = [flag(number) for number in range(130)]
    server = deliver(service, flags, form=format_at(url))
    assert all(body.keys() >= DATA and body["waiting"] == 130 for body in server.bodies)
    sent = [alert for body in server.bodies for alert in body["alerts"]]
    assert [alert["users"] for alert in sent] == [each["users"] for each in flags]
    assert all(alert["url"] in "".join(server.shown) for alert in sent)


def test_discords_address_for_slacks_format_gets_text_within_discords_limit():
    form = format_at("https://discord.com/api/webhooks/1/x/slack")
    shown = deliver("slack", [flag(number) for number in range(40)], form=form).shown
    assert 1800 < max(map(len, shown)) <= 2000


@pytest.mark.parametrize("service", ["discord", "teams", "google_chat"])
def test_the_strict_services_refuse_the_format_for_programs(service):
    message, _ = Announcer(format_at(""), 1, "club").next_message([flag(1)])
    with chat(service) as server:
        assert "status 400" in webhook.post(server.url, message, AlertSettings())


@pytest.mark.parametrize(
    "url", ["explorer.example.org", "https://ann:pw@example.org", "https://example.org/a)b"]
)
def test_an_explorer_address_that_would_leak_or_break_a_link_is_refused(url):
    with pytest.raises(InputError, match="explorer_url"):
        AlertSettings().with_options({"explorer_url": url})


@pytest.mark.slow
def test_a_run_counts_the_flags_that_were_sent_before_as_waiting(study, monkeypatch, flood_again):
    options = ["--only", "alerts", "--set", "alerts.webhook_format=discord"]
    with chat("discord") as server:
        monkeypatch.setenv(webhook.URL_VARIABLE, server.url)
        run(study.folder, *options, "--set", f"alerts.explorer_url={EXPLORER}")
        mallory = study.decide("mallory", "cleared")["alert"].item()
        flood_again()
        run(study.folder, *options)
    assert server.shown[1].startswith("2 flags await `delicious review` in “study”. This message lists 1 of")
    assert server.shown[1].endswith(f"grown since its review: [{mallory}]({EXPLORER}/flags/{mallory})")
