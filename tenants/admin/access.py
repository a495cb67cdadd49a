"""Provides the admin pages for members and API tokens."""

from datetime import timedelta
from typing import Any, cast

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.postgres.expressions import ArraySubquery
from django.contrib.postgres.lookups import DataContains
from django.core.exceptions import ValidationError
from django.db.models import Func, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.safestring import SafeString
from unfold.widgets import (
    UnfoldAdminCheckboxSelectMultipleWidget,
    UnfoldAdminIntegerFieldWidget,
    UnfoldAdminSelectWidget,
)

from tenants import invitations, members, tokens
from tenants.admin.base import ServiceAdmin, ServiceForm
from tenants.admin.fields import LinesField, switch_field, text_field
from tenants.admin.links import page_of
from tenants.admin.shown_once import ShowsSecretOnce
from tenants.admin.site import MenuItem, organization_site
from tenants.assets.models import Datasource
from tenants.middleware import membership_of
from tenants.models import SUPER_ADMINS, ApiToken, Membership, Role
from tenants.schemas import current_organization

ROLE_HELP = (
    "A viewer reads and runs checks. A reporter also sends assets and results. A technical admin also manages "
    "datasources and integrations. A super admin also manages members and tokens."
)
LIMITS_HELP = "An empty field means all. A token with any limit still reads everything, but writes only to tables."
DELETED_DATASOURCE = "a deleted datasource"
STATE_COLORS = {"active": "success", "invited": "info", "deactivated": "danger"}


def role_field(initial: Role) -> forms.ChoiceField:
    return forms.ChoiceField(choices=Role.choices, initial=initial, help_text=ROLE_HELP, widget=UnfoldAdminSelectWidget)


def state_label(state: str) -> SafeString:
    return render_to_string("unfold/helpers/label.html", {"text": state, "variant": STATE_COLORS[state]})


class MemberForm(ServiceForm):
    email = text_field("E-mail", required=True)
    role = role_field(Role.VIEWER)

    def load(self, membership: Membership) -> None:
        self.initial = {"email": membership.user.email, "role": membership.role}
        self.fields["email"].disabled = True

    def apply(self, instance: Membership) -> None:
        instance.organization = current_organization()
        members.save_member(instance, self.cleaned_data)


class MemberPages(ServiceAdmin):
    """Has what an organization's pages for members share with the operator's."""

    summary_template = "admin/access/member.html"
    buttons = {"renew": SUPER_ADMINS}

    @admin.display(description="E-mail")
    def email(self, membership: Membership) -> str:
        return membership.user.email

    def state(self, membership: Membership) -> SafeString:
        return state_label(members.state_of(membership))

    @admin.display(description="Last sign-in")
    def last_sign_in(self, membership: Membership) -> object:
        return membership.user.last_login if membership.accepted_at else None

    def summary(self, request: HttpRequest, instance: Membership) -> dict[str, Any]:
        return {
            "state": members.state_of(instance),
            "invitation_url": invitations.url_of(instance),
            "invitation_expires_at": invitations.expiry_of(instance),
            "mail": invitations.mail_of(instance),
            "renewal_url": page_of(instance, "renew"),
        }

    def renew(self, request: HttpRequest, membership: Membership) -> None:
        invitations.renew(membership)
        messages.success(request, "There is a new link, and the old one no longer works.")

    def response_add(self, request: HttpRequest, obj: Membership, post_url_continue: Any = None) -> HttpResponse:
        return super().response_add(request, obj, post_url_continue) if obj.accepted_at else redirect(page_of(obj))

    def consequences(self, instance: Membership) -> list[str]:
        """Refuse the last super admin here already, so that nobody confirms what cannot be done."""
        members.refuse_if_last_super_admin(instance)
        return [f"They can no longer enter {instance.organization}. Their account stays."]

    def remove(self, instance: Membership) -> None:
        members.remove_member(instance)


@admin.register(Membership, site=organization_site)
class MemberAdmin(MemberPages):
    readers = writers = SUPER_ADMINS
    menu = MenuItem("Organization", 10, "Members", "group")
    form = MemberForm
    fields = ["email", "role"]
    list_display = ["email", "role", "state", "last_sign_in"]
    search_fields = ["user__email"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Membership]:
        return membership_of(request).organization.memberships.select_related("user").order_by("user__email")

    def response_change(self, request: HttpRequest, obj: Membership) -> HttpResponse:
        if obj == membership_of(request) and obj.role not in self.readers:
            messages.success(request, f"You are now a {obj.get_role_display().lower()}.")
            return redirect("admin:index")
        return super().response_change(request, obj)

    def response_delete(self, request: HttpRequest, obj_display: str, obj_id: Any) -> HttpResponse:
        if obj_id == (own := membership_of(request)).id:
            messages.success(request, f"You have left {own.organization}.")
            return redirect("/")
        return super().response_delete(request, obj_display, obj_id)


class TokenForm(ServiceForm):
    name = text_field("Name", "What will use it, such as Airflow.", required=True)
    role = role_field(Role.REPORTER)
    days = forms.IntegerField(
        label="Expires in days",
        help_text="Empty for never.",
        required=False,
        min_value=1,
        max_value=3650,
        widget=UnfoldAdminIntegerFieldWidget,
    )
    never_expires = switch_field("Remove the expiry")
    envs = LinesField(required=False, help_text="Such as DEV. One on each line.")
    datasources = forms.MultipleChoiceField(required=False, widget=UnfoldAdminCheckboxSelectMultipleWidget)
    name_prefixes = LinesField(
        required=False,
        help_text="How the tables' full names start, such as shop.marts. with its dot. One on each line.",
    )

    def add_fields(self) -> None:
        deleted = dict.fromkeys(self.instance.datasource_ids, DELETED_DATASOURCE)
        choices = deleted | dict(Datasource.objects.order_by("name").values_list("id", "name"))
        cast(forms.ChoiceField, self.fields["datasources"]).choices = [(str(id), name) for id, name in choices.items()]

    def load(self, token: ApiToken) -> None:
        self.initial = tokens.as_input(token)
        if token.expires_at:
            self.fields["days"].help_text = "Counted from now. Empty to leave the expiry as it is."

    def apply(self, instance: ApiToken) -> None:
        given = self.cleaned_data
        changes = {name: given[name] for name in ("name", "role", "envs", "datasources", "name_prefixes")}
        if given["days"] and given["never_expires"]:
            raise ValidationError({"days": "Either give the days or remove the expiry."})
        if given["days"] or given["never_expires"]:
            changes["expires_at"] = given["days"] and timezone.now() + timedelta(days=given["days"])
        instance.organization = current_organization()
        instance.text = tokens.save_token(instance, changes)


@admin.register(ApiToken, site=organization_site)
class TokenAdmin(ShowsSecretOnce, ServiceAdmin):
    readers = writers = SUPER_ADMINS
    menu = MenuItem("Organization", 20, "API tokens", "key")
    form = TokenForm
    list_display = ["name", "role", "prefix", "writes_to", "created_by", "last_used_at", "expires"]
    summary_template = "admin/access/token.html"
    secret_template = "admin/access/new_token.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[ApiToken]:
        is_its = DataContains(OuterRef("datasource_ids"), Func("id", template="ARRAY[%(expressions)s]"))
        names = ArraySubquery(Datasource.objects.filter(is_its).order_by("name").values("name"))
        return membership_of(request).organization.api_tokens.annotate(datasource_names=names).order_by("-id")

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        expiry = ["days", "never_expires"] if obj and obj.expires_at else ["days"]
        limits = {"fields": ["envs", "datasources", "name_prefixes"], "description": LIMITS_HELP}
        return [(None, {"fields": ["name", "role", *expiry]}), ("What it may write to", limits)]

    def writes_to(self, token: Any) -> str:
        if token.role == Role.VIEWER:
            return "Nothing"
        deleted = [DELETED_DATASOURCE] if len(token.datasource_names) < len(token.datasource_ids) else []
        limits = token.envs, [*token.datasource_names, *deleted], [f"{each}*" for each in token.name_prefixes]
        return "; ".join(", ".join(each) for each in limits if each) or "All tables"

    @admin.display(ordering="expires_at")
    def expires(self, token: ApiToken) -> str:
        if token.expires_at is None:
            return "Never"
        when = date_format(token.expires_at, "DATETIME_FORMAT")
        return when if token.expires_at > timezone.now() else f"Expired {when}"

    def summary(self, request: HttpRequest, instance: ApiToken) -> dict[str, Any]:
        return {"expires": self.expires(instance), "writes_to": self.writes_to(instance)}

    def secrets_of(self, instance: ApiToken) -> dict[str, str | None]:
        return {"token": instance.text, "hub_url": settings.CATALOG_HUB_PUBLIC_URL}

    def consequences(self, instance: ApiToken) -> list[str]:
        return ["Whatever uses it is refused from now on."]

    def remove(self, instance: ApiToken) -> None:
        tokens.revoke_token(instance)
