"""From nothing to a checked set-up."""

import json
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import jsonschema
import pytest
from pydantic import ValidationError

from adapters.base import PlatformError
from adapters.slack import setup
from adapters.slack.manifest import SCOPES, create_link
from tests.support import ROOT, need, shared, until
from tests.support.slack import oracles


def test_the_manifest_is_valid_and_its_link_holds_it():
    starter = setup.starter()
    manifest = json.loads(starter.files["slack-manifest.json"])
    jsonschema.validate(
        manifest, json.loads(shared("specs/slack-manifest-schema/manifest.schema.1.0.0.json").read_text())
    )
    assert json.loads(parse_qs(urlsplit(create_link()).query)["manifest_json"][0]) == manifest
    assert create_link() in starter.steps


def test_the_docs_give_every_scope():
    page = (ROOT / "docs/slack.md").read_text()
    assert [scope for scope in SCOPES if f"`{scope}`" not in page] == []


def test_without_tokens_no_sdk_is_loaded():
    code = "import sys; from adapters.slack.setup import configure; print(configure({}), 'slack_sdk' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "None False\n"


@pytest.mark.parametrize(
    ("bot", "app", "named"),
    [
        ("xoxb-1", "", "SLACK_APP_TOKEN"),
        ("xapp-1", "xoxb-1", "SLACK_BOT_TOKEN"),
        ('"xoxb-1"', "xapp-1", "SLACK_BOT_TOKEN"),
    ],
)
def test_a_missing_swapped_or_quoted_token_is_named(monkeypatch, bot, app, named):
    monkeypatch.setenv("SLACK_BOT_TOKEN", bot)
    monkeypatch.setenv("SLACK_APP_TOKEN", app)
    with pytest.raises(PlatformError, match=f"Set {named} to"):
        setup.configure({"api_url": "http://127.0.0.1:9/api/"})


@pytest.mark.parametrize("options", [{"api_url": "slack"}, {"token": "xoxb-1"}, {"rate_scale": 0}])
def test_a_wrong_setting_is_refused(options):
    with pytest.raises(ValidationError):
        setup.configure(options)


@pytest.mark.parametrize("name", ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"])
async def test_a_wrong_token_stops_the_start_and_fails_its_check(stage, monkeypatch, name):
    monkeypatch.setenv(name, "wrong-secret")
    adapter = stage.adapter()
    [failed] = [check for check in await adapter.checks() if not check.ok]
    with pytest.raises(PlatformError, match=f"Set {name} to") as refusal:
        await adapter.open()
    await adapter.close()
    assert failed.detail == str(refusal.value) and "wrong-secret" not in failed.detail


async def test_checks_name_a_missing_scope_and_leave_no_socket(stage):
    assert [check.ok for check in await stage.adapter().checks()] == [True] * 3
    stage.server.scopes.remove("files:read")
    _, scopes, _ = await stage.adapter().checks()
    assert not scopes.ok and "files:read (to read attachments)" in scopes.detail
    await until(lambda: not stage.server.links)


async def test_the_type_oracle_can_fail():
    need(oracles.TSC.exists(), "the oracle that .ci/install/slack-oracle.sh installs")
    task = {"type": "task_card", "task_id": "a", "title": "a", "status": "stopped"}
    with pytest.raises(AssertionError, match="stopped"):
        await oracles.check_types([("Block", {"type": "plan", "title": "a", "tasks": [task]})])
