import json
import re
import secrets
import subprocess
from functools import partial
from pathlib import Path

import pytest
import yaml
from django.core.exceptions import ImproperlyConfigured

from catalog_hub.settings import env
from tests.support.processes import COMMAND, clean_environment

ROOT = Path(__file__).parents[2]
BEHIND_A_PROXY = """
import json
from django.core.management import call_command
from django.test import Client
call_command("check", deploy=True, fail_level="WARNING", stdout=open("/dev/null", "w"))
plain, proxied = (Client(headers={"Host": "hub.example.com", "X-Forwarded-Proto": each}) for each in ("http", "https"))
page = proxied.get("/admin/login/")
print(json.dumps({
    "redirect": plain.get("/admin/login/")["Location"],
    "statuses": [page.status_code, plain.get("/healthz").status_code, plain.get("/api/v1/me").status_code],
    "secure": [page.cookies["csrftoken"]["secure"], "max-age" in page["Strict-Transport-Security"]],
}))
"""


def manage(home, *arguments, **variables):
    production = {
        "CATALOG_HUB_HOME": str(home),
        "CATALOG_HUB_PUBLIC_URL": "https://hub.example.com",
        "CATALOG_HUB_MASTER_KEY": secrets.token_urlsafe(48),
        "CATALOG_HUB_SECRET_KEY": secrets.token_urlsafe(48),
        "DATABASE_URL": "postgresql://hub@%2Fnonexistent/postgres",
    }
    environment = clean_environment(**production | variables)
    return subprocess.run([*COMMAND, "manage", *arguments], env=environment, capture_output=True, text=True)


def test_an_https_address_gives_settings_that_pass_the_deployment_check(tmp_path):
    done = manage(tmp_path, "shell", "-v0", "-c", BEHIND_A_PROXY, CATALOG_HUB_LOG_FORMAT="json")

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "redirect": "https://hub.example.com/admin/login/",
        "statuses": [200, 200, 401],
        "secure": [True, True],
    }
    assert json.loads(done.stderr)["message"] == "Unauthorized: /api/v1/me"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CATALOG_HUB_PUBLIC_URL", "hub.example.com"),
        ("CATALOG_HUB_MASTER_KEY", ""),
        ("CATALOG_HUB_WORKER_THREADS", "0"),
        ("DATABASE_URL", "postgresql://hub:pass/word@127.0.0.1/hub"),
    ],
)
def test_a_bad_variable_is_named(tmp_path, name, value):
    assert manage(tmp_path, "check", **{name: value}).stderr.startswith(f"catalog-hub: {name} ")


@pytest.mark.parametrize(
    ("read", "good", "bad"),
    [
        (partial(env.origin, default=""), "https://hub.example.com:8443/", "https://example.com/hub"),
        (partial(env.broker_url, default=""), "rediss://valkey:6379/0", "valkey:6379"),
        (partial(env.broker_url, default=""), "pgmq://", "valkye://valkey:6379/0"),
        (env.allowlist, "datahub_gms, acme=10.0.0.0/8, [::1]", "http://datahub-gms"),
        (env.allowlist, "10.0.0.1", "acme=10.0.0.1:8080"),
        (partial(env.number, default=0, most=65535), "65535", "65536"),
    ],
)
def test_a_value_that_could_never_work_is_refused(monkeypatch, read, good, bad):
    monkeypatch.setenv("SETTING", good)
    assert read("SETTING")

    monkeypatch.setenv("SETTING", bad)
    with pytest.raises(ImproperlyConfigured, match=r"^SETTING "):
        read("SETTING")


def test_the_manual_lists_every_variable_and_compose_sets_no_other():
    def names(text):
        return set(re.findall(r"\bCATALOG_HUB_[A-Z_]*[A-Z]\b", text))

    packages = ("catalog_hub", "integrations", "tenants")
    source = "".join(file.read_text() for package in packages for file in (ROOT / package).rglob("*.py"))
    read = names(" ".join(re.findall(r'"CATALOG_HUB_\w+"', source)))
    listed = names((ROOT / "docs/configuration.md").read_text())
    services = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]

    assert read == listed
    assert names(" ".join(services["web"]["environment"])) <= read
