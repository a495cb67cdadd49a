"""Every route in the URL lists, tried by everyone who must be refused.

The rules are written out here, apart from the views' own, and a route that they do not name gets the strictest
that fits. Each test gathers its failures, so that one run shows them all.
"""

import re
from contextlib import contextmanager

from django.apps import apps
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.db import transaction
from django.test import Client

from catalog_hub.downloads import WHEEL_NAME
from tenants.schemas import leave_organization
from tests.support.routes import ORGANIZATION, routes

ROLES = ["viewer", "reporter", "technical_admin", "super_admin"]  # each may do all that those before it may
OPEN_TO_ALL = {
    "api/v1/schema", "api/v1/docs", "cli/catalog-hub.pyz", "admin/login/", "invitations/%(code)s/", "api/",
    "oidc/authenticate/", "oidc/callback/", "admin/password_reset/", "admin/password_reset/done/",
    "reset/%(uidb64)s/%(token)s/", "cli/", f"cli/{WHEEL_NAME}",
}  # fmt: skip

# The least role for "METHOD path": the first that matches.
API_RULES = {
    r"\w+ (members|api-tokens)": "super_admin",
    r"\w+ (catalog-integrations|runs|alerts|notification-rules|audit-log)": "technical_admin",
    r"DELETE assets/[^/]+/?$|\w+ assets/(.*/merge|bulk)": "technical_admin",
    r"GET (assets|waivers|datasources|validation-results|profile-runs|quality-report)|\w+ catalog-checks": "viewer",
    r"\w+ (assets|validation-results|profile-runs)": "reporter",
    r"": "technical_admin",
}
ADMIN_RULES = {
    r"\w+ tenants/": "super_admin",
    r"\w+ (upload/|assets/dataasset/(add|.*/(retire|undo|validity))/)|POST assets/dataasset/.*/change/": "reporter",
    r"\w+ assets/(datasource/add|.*/(delete|keep|merge))/|POST assets/datasource/.*/change/": "technical_admin",
    r"\w+ quality/waiver/(add|.*/delete)/|POST quality/waiver/.*/change/": "technical_admin",
    r"\w+ openlineage/": "technical_admin",
    r"\w+ (assets/|quality/|gate/|check/|report/|search/|password_change/|jsi18n/|$)": "viewer",
    r"": "technical_admin",
}
# Django's own, which hold no data of a model or have a test of their own below.
ADMIN_PLUMBING = re.compile(r"admin/(login/|logout/|autocomplete/|r/|%\(app_label\)s/|%\(url\)s)")


def least_role(rules, method, path):
    return next(role for pattern, role in rules.items() if re.match(pattern, f"{method} {path}"))


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
    leave_organization()


def call(client, method, path):
    with undone():
        if path.startswith("api/"):
            return client.generic(method, f"/{path}", "{}", "application/json")
        return getattr(client, method.lower())(f"/{path}")


def shows(reply, marks):
    body = reply.getvalue()
    return any(mark.encode() in body for mark in marks)


class Verdicts(list):
    def expect(self, who, client, method, path, *statuses):
        reply = call(client, method, path)
        if reply.status_code not in statuses:
            self.append(f"{who}: {method} {path} gave {reply.status_code}, not {statuses}")
        return reply

    def expect_sign_in(self, who, client, method, path):
        if "/login/" not in self.expect(who, client, method, path, 302).get("Location", "/login/"):
            self.append(f"{who}: {method} {path} did not lead to the sign-in page")


def api_calls():
    for route in routes():
        if route.template.startswith(ORGANIZATION):
            model = getattr(getattr(route.view.cls, "queryset", None), "model", None)
            for method in route.view.actions.keys() - {"head"}:
                yield route, method.upper(), model


def admin_calls():
    for route in routes("catalog_hub.organization_urls"):
        if not ADMIN_PLUMBING.match(route.template) and not route.template.endswith("%(object_id)s/"):
            model = apps.get_model(*route.template.split("/")[1:3]) if route.parameters else None
            for method in ("GET", "POST"):
                yield route, method, model


def test_every_api_route_refuses_each_wrong_role_and_no_other(furnished):
    clients = {role: furnished.api.as_role(role).client for role in ROLES}
    furnished.api.as_role("viewer")  # the token that the routes are tried on
    wrong = Verdicts()
    for route, method, model in api_calls():
        path = route.path(furnished.arguments(route.parameters, model))
        least = least_role(API_RULES, method, route.template.removeprefix(ORGANIZATION))
        wrong.expect("no token", Client(), method, path, 401)
        for role in ROLES[: ROLES.index(least)]:
            wrong.expect(role, clients[role], method, path, 403)
        wrong.expect(least, clients[least], method, path, 200, 201, 202, 204, 400, 409, 415)
    assert not wrong, "\n".join(wrong)


def test_no_api_route_shows_or_touches_another_organizations_things(furnished, other_furnished):
    stranger, private = other_furnished.api.client, furnished.marks()
    wrong = Verdicts()
    for route, method, model in api_calls():
        theirs, own = (each.arguments(route.parameters, model) for each in (furnished, other_furnished))
        wrong.expect("in its path", stranger, method, route.path(theirs), 404)
        for name in route.parameters:
            if own[name] != theirs[name]:
                wrong.expect(f"with its {name}", stranger, method, route.path(own | {name: theirs[name]}), 404)
        if method == "GET" and shows(call(stranger, method, route.path(own)), private):
            wrong.append(f"{route.template} shows something of it")
    assert not wrong, "\n".join(wrong)


def test_no_api_route_stumbles_on_a_nul_or_an_unusual_method(furnished):
    wrong = Verdicts()
    for route, method, model in api_calls():
        arguments = furnished.arguments(route.parameters, model)
        wrong.expect("a NUL", furnished.api.client, method, f"{route.path(arguments)}?check=%00&check=id", 400)
        wrong.expect("a NUL", furnished.api.client, method, route.path(arguments | {"pk": "a%00"}), *range(200, 500))
        wrong.expect("OPTIONS", furnished.api.client, "OPTIONS", route.path(arguments), 405)
    assert not wrong, "\n".join(wrong)


def test_every_admin_view_refuses_each_wrong_role_and_no_other(furnished):
    clients = {role: furnished.api.signed_in(role) for role in ROLES}
    wrong = Verdicts()
    for route, method, model in admin_calls():
        page = route.path(furnished.arguments(route.parameters, model))
        path, least = f"o/acme/{page}", least_role(ADMIN_RULES, method, page.removeprefix("admin/"))
        for role in ROLES[: ROLES.index(least)]:
            # Django's history page looks for its object first, and a role's own list may not have it.
            wrong.expect(role, clients[role], method, path, 403, *[404] * path.endswith("/history/"))
        # What even a super admin may not do, such as deleting a result, is refused to all alike.
        if call(clients[least], method, path).status_code == 403:
            wrong.expect(f"super_admin, unlike {least}", clients["super_admin"], method, path, 403)
    assert not wrong, "\n".join(wrong)


def test_no_admin_view_shows_or_touches_another_organizations_things(furnished, other_furnished):
    stranger, operator, private = other_furnished.api.signed_in(), Client(), furnished.marks()
    operator.force_login(User.objects.create_superuser("operator"), "django.contrib.auth.backends.ModelBackend")
    wrong = Verdicts()
    for route, method, model in admin_calls():
        theirs, own = (route.path(each.arguments(route.parameters, model)) for each in (furnished, other_furnished))
        wrong.expect_sign_in("not signed in", Client(), method, f"o/acme/{theirs}")
        wrong.expect("in its path", stranger, method, f"o/acme/{theirs}", 404)
        wrong.expect("the hub's operator", operator, method, f"o/acme/{theirs}", 404)
        if theirs != own:
            wrong.expect("with its id", stranger, method, f"o/globex/{theirs}", 403, 404, 405)
        if method == "GET" and shows(call(stranger, method, f"o/globex/{own}"), private):
            wrong.append(f"{route.template} shows something of it")
    assert not wrong, "\n".join(wrong)


def test_djangos_own_admin_views_are_no_way_around(furnished, other_furnished):
    stranger, private = other_furnished.api.signed_in("viewer"), furnished.marks()
    wrong = Verdicts()
    for model in {model for _, _, model in admin_calls()} - {None}:
        shortcut = f"r/{ContentType.objects.get_for_model(model).id}/{furnished.id_of(model)}/"
        wrong.expect("a shortcut", stranger, "GET", f"o/globex/admin/{shortcut}", 404)
        for field in filter(lambda field: field.is_relation, model._meta.fields):
            query = f"app_label={model._meta.app_label}&model_name={model._meta.model_name}&field_name={field.name}"
            if shows(call(stranger, "GET", f"o/globex/admin/autocomplete/?{query}"), private):
                wrong.append(f"Autocomplete shows something of it for {query}")
    assert not wrong, "\n".join(wrong)


def test_every_other_route_is_open_on_purpose_or_closed_to_strangers_and_members(api):
    member = api.signed_in()
    wrong = Verdicts()
    for route in routes():
        if route.template in OPEN_TO_ALL or route.template.startswith(ORGANIZATION):
            continue
        path = route.path(dict.fromkeys(route.parameters, "tenants"))
        if path.startswith("api/"):
            wrong.expect("no token", member, "GET", path, 401)
        elif path != "admin/logout/":
            for method in ("GET", "POST"):
                wrong.expect_sign_in("not signed in", Client(), method, path)
                if path.startswith("admin/"):
                    wrong.expect_sign_in("a super admin", member, method, path)
    assert not wrong, "\n".join(wrong)
