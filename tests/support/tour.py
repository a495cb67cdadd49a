"""Shows a browser every page: those that the routes give for a GET, and then those that take more to reach."""

from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.core.files.base import ContentFile
from django.template.loader import render_to_string
from django.test import Client, override_settings
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from catalog_hub.operations.accounts import passwords
from integrations.connectors import connectors
from tenants.members import account_for
from tenants.quality.models import UploadReport, Validation
from tenants.schemas import inside
from tests.support.api import ago
from tests.support.routes import routes

TEMPLATES = Path(__file__).parents[2] / "templates"
LONG_NAME = "analytics_warehouse.customer_success_reporting.fct_subscription_renewals_by_region_daily"
PLAIN_KINDS = ("/history/", "/delete/", "/password_change/", "/password_change/done/")
# These libraries watch the whole document, which outlives each page here, and each page starts them anew.
STOP_WATCHING = "window.Alpine?.stopObservingMutations(); window.SimpleBar?.removeObserver()"


class Tour:
    """Yields the name of each page while `page` shows it.

    Each page is written into the same window, with its own styles and scripts. Navigating would cost twice as much,
    since axe-core would start cold each time.
    """

    def __init__(self, furnished, page, hub_url):
        self.furnished, self.page, self.hub_url = furnished, page, hub_url
        self.api, self.admin = furnished.api, furnished.organization.admin_path
        self.client, self.seen = Client(), set()

    def __iter__(self):
        self.add_trouble()
        self.page.goto(f"{self.hub_url}/admin/login/")
        yield from self.organization()
        yield from self.platform()
        yield from self.signed_out()
        yield from self.errors()
        yield from self.api_reference()

    def add_trouble(self):
        """The routes show the newest of each thing, so that one gets a long name and a failure."""
        for hour, observed in enumerate((0, 3, 12)):
            check = {"key": "id", "rule_type": "not_null", "column": LONG_NAME.rpartition(".")[2], "observed": observed}
            check |= {"status": "failed" if observed else "passed", "message": f"{observed} rows of {LONG_NAME}"}
            table = {"datasource": "warehouse", "name": LONG_NAME}
            self.asset = self.api.create(
                "validation-results", asset=table, validation="Nightly", checks=[check], run_id=str(hour)
            )["asset"]["id"]
        with inside(self.furnished.organization):
            UploadReport.objects.update(files="manifest.json, run_results.json")
        self.api.create("waivers", asset=self.furnished.asset["id"], reason=LONG_NAME, until=ago(days=-2))
        self.api.post(
            "catalog-checks", {"catalog": "hub", "datasets": [{"datasource": "warehouse", "table": LONG_NAME}]}
        )

    def organization(self):
        self.sign_in(User.objects.get(username="super_admin@acme.example"))
        yield from self.routed(routes("catalog_hub.organization_urls"), self.admin.removesuffix("admin/"))
        for kind in connectors().keys() - {"datahub"}:
            yield self.get(f"{self.admin}integrations/catalogintegration/add/?kind={kind}")
        with inside(self.furnished.organization):
            check = f"validation={Validation.objects.get(asset=self.asset).id}&check=id"
        assets, other = f"{self.admin}assets/dataasset/", self.furnished.asset["id"]
        yield self.get(f"{assets}{other}/change/")
        yield self.get(f"{assets}{self.asset}/check/?{check}")
        yield self.get(f"{assets}{self.asset}/retire/?{check}")
        yield self.get(f"{assets}{self.asset}/merge/?into={other}")
        yield self.get(f"{assets}?q=nothing&status__exact=failed")
        yield self.post(assets, action="retire_checks", _selected_action=self.asset)
        yield self.post(f"{self.admin}assets/datasource/add/", name="")
        recipe = f"sink: {{type: datahub-rest, config: {{token: t, server: 'http://127.0.0.1:9/{LONG_NAME}'}}}}"
        yield self.post(f"{self.admin}import-config/", files=ContentFile(recipe.encode(), "recipe.yml"))
        yield self.post(f"{self.admin}tenants/apitoken/add/", name="Airflow", role="reporter", days="30")

    def platform(self):
        hourly = IntervalSchedule.objects.create(every=1, period="hours")
        PeriodicTask.objects.create(name="retention", task="apply_retention", interval=hourly)
        operator = User.objects.create_superuser("operator@example.com", "operator@example.com", "a long password")
        self.sign_in(operator)
        yield from self.routed((each for each in routes() if each.template.startswith("admin/")), "/")
        yield self.post(f"/admin/auth/user/{operator.id}/reset_link/")
        yield self.post("/admin/tenants/organization/add/", name="Globex", admin_email="admin@globex.example")
        self.sign_in(User.objects.get(username="admin@globex.example"))
        yield self.get("/o/globex/admin/")

    def signed_out(self):
        self.sign_in(user := account_for("nobody@example.com"))
        yield self.get("/")
        self.client.logout()
        user.set_password("a long password")
        user.save()
        yield self.get(passwords.link_for(user).removeprefix(self.hub_url))
        [invitation] = filter(None, (each["invitation_url"] for each in self.api.list("members")))
        yield self.get(invitation.removeprefix(self.hub_url))
        with override_settings(EMAIL_HOST="127.0.0.1"):
            yield self.get("/admin/password_reset/")
        with override_settings(AXES_FAILURE_LIMIT=2):
            for outcome in ("refused", "locked out"):
                yield f"{self.post('/admin/login/', username=user.username, password='wrong')}, {outcome}"

    def errors(self):
        for template in sorted(TEMPLATES.glob("*.html")):
            if template.read_text().startswith('{% extends "error.html" %}'):
                yield self.show(template.name, render_to_string(template.name, {"detail": LONG_NAME, "reason": "No."}))

    def api_reference(self):
        """The routes' pages differ only in their words. These two have every part between them."""
        yield self.get("/api/v1/docs")
        for route in ("assets_list", "validation_results_import_create"):
            yield self.get(f"/api/v1/docs?route={route}")

    def routed(self, routes, prefix):
        """Pages of one of Django's plain kinds, such as a history, differ only in their words, so one is enough."""
        for route in routes:
            if not set(route.parameters) <= {"id", "object_id"}:
                continue
            model = apps.get_model(*route.template.split("/")[1:3]) if route.parameters else None
            path = prefix + route.path(self.furnished.arguments(route.parameters, model))
            reply = self.client.get(path)
            if reply.status_code != 200 or b"<html" not in reply.getvalue():
                continue
            likeness = reply.templates[0].name if path.endswith(PLAIN_KINDS) else path
            if likeness not in self.seen:
                self.seen.add(likeness)
                yield self.show(path, reply.text)

    def sign_in(self, user):
        self.client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        name = settings.SESSION_COOKIE_NAME
        self.page.context.add_cookies([{"name": name, "value": self.client.cookies[name].value, "url": self.hub_url}])

    def get(self, path):
        reply = self.client.get(path, follow=True)
        assert reply.status_code != 404, path
        return self.show(path, reply.text)

    def post(self, path, /, **fields):
        return self.show(f"POST {path}", self.client.post(path, fields).text)

    def show(self, name, html):
        self.page.evaluate(STOP_WATCHING)
        self.page.set_content(html)
        return name


def page_templates():
    """Our templates that are a whole page, or the frame of one."""
    names = (path.relative_to(TEMPLATES) for path in TEMPLATES.rglob("*.html"))
    return {str(name) for name in names if (TEMPLATES / name).read_text().startswith("{% extends")}
