"""Serves `/admin/`, where the hub's operator manages accounts, organizations and schedules.

It shows none of an organization's own data.
"""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.safestring import SafeString
from django_celery_beat.models import PeriodicTask
from unfold import forms as unfold_forms
from unfold import widgets
from unfold.sites import UnfoldAdminSite

from catalog_hub.operations.accounts import passwords
from catalog_hub.operations.audit.recording import record_for_account
from catalog_hub.operations.deleting import delete_organization
from tenants import members
from tenants.admin.access import MemberPages, role_field, state_label
from tenants.admin.base import RoleAdmin, ServiceAdmin, ServiceForm
from tenants.admin.fields import switch_field
from tenants.admin.links import page_of
from tenants.admin.shown_once import ShowsSecretOnce
from tenants.admin.site import MenuItem
from tenants.inputs import CONTROL_CHARACTERS
from tenants.models import EVERYONE, Membership, Organization, Role
from tenants.organizations import create_organization


class PlatformSite(UnfoldAdminSite):
    index_title = "Platform administration"
    index_template = "admin/platform/overview.html"

    def __init__(self) -> None:
        super().__init__(name="admin")
        self.disable_action("delete_selected")  # Django's bulk deletion would pass the services by.

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active and request.user.is_superuser

    def index(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        context = {
            "organizations": Organization.objects.count(),
            "accounts": User.objects.filter(is_active=True).count(),
            "operators": User.objects.filter(is_active=True, is_superuser=True).count(),
            "invited": Membership.objects.filter(accepted_at=None).count(),
            "mail_server": settings.EMAIL_HOST,
            "sign_on_provider": settings.CATALOG_HUB_OIDC_ISSUER,
        }
        return super().index(request, context)

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:index")


platform_site = PlatformSite()


class OperatorAdmin(RoleAdmin):
    """Behaves as an organization's pages do. There are no roles here, since the site admits only operators."""

    def allows(self, request: HttpRequest, roles: frozenset[Role]) -> bool:
        return True


class ChangeOnlyAdmin(OperatorAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class AccountForm(ServiceForm):
    is_active = switch_field("Active", "A deactivated account cannot sign in. The API tokens that it made still work.")
    is_superuser = switch_field("Operator", "An operator manages all organizations and accounts, on these pages.")

    def load(self, user: User) -> None:
        self.initial = {"is_active": user.is_active, "is_superuser": user.is_superuser}

    def apply(self, instance: User) -> None:
        was_active, given = instance.is_active, self.cleaned_data
        members.save_account(instance, is_active=given["is_active"], is_operator=given["is_superuser"])
        if instance.is_active != was_active:
            record_for_account(instance, {"account": "activated" if instance.is_active else "deactivated"})


class PasswordForm(unfold_forms.AdminPasswordChangeForm):
    def clean(self) -> Any:
        cleaned = super().clean()
        if not self.cleaned_data["set_usable_password"]:
            try:
                members.require_another_operator(self.user)
            except ValidationError as error:
                self.add_error("password1", error)  # Unfold's page shows only the errors of fields.
        return cleaned

    def save(self, commit: bool = True) -> User:
        user = super().save(commit)
        passwords.after_replacing(user)
        return user


@admin.register(User, site=platform_site)
class AccountAdmin(UserAdmin[User], ChangeOnlyAdmin, ServiceAdmin):  # type: ignore[misc]
    """An account is created by inviting its address, and is never deleted, since change histories refer to it."""

    menu = MenuItem("Platform", 30, "Users", "person")
    form = AccountForm
    change_password_form = PasswordForm
    fieldsets = [(None, {"fields": ["is_active", "is_superuser"]})]
    list_display = ["address", "state", "operator", "last_sign_in"]
    list_filter = ["is_active", "is_superuser"]
    summary_template = "admin/platform/account.html"
    buttons = {"reset_link": EVERYONE}

    @admin.display(description="E-mail", ordering="username")
    def address(self, user: User) -> str:
        return user.username

    @admin.display(ordering="is_active")
    def state(self, user: User) -> SafeString:
        return state_label("active" if user.is_active else "deactivated")

    @admin.display(ordering="is_superuser")
    def operator(self, user: User) -> str:
        return "Yes" if user.is_superuser else ""

    @admin.display(description="Last sign-in", ordering="last_login")
    def last_sign_in(self, user: User) -> object:
        return user.last_login

    def summary(self, request: HttpRequest, instance: User) -> dict[str, Any]:
        return {
            "state": self.state(instance),
            "memberships": instance.memberships.select_related("organization").order_by("organization__name"),
            "reset_url": passwords.may_reset(instance) and page_of(instance, "reset_link"),
        }

    def reset_link(self, request: HttpRequest, user: User) -> HttpResponse:
        link = {"url": passwords.link_for_the_operator(user), "hours": passwords.link_lifetime_hours()}
        context = {**self.admin_site.each_context(request), "title": "Reset link", "original": user, **link}
        return TemplateResponse(request, "admin/platform/reset_link.html", context)

    @transaction.atomic
    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        """Hold the lock that the form takes on the operators until it has saved."""
        return super().user_change_password(request, id, form_url)

    def response_change(self, request: HttpRequest, obj: User) -> HttpResponse:
        if obj == request.user and not (obj.is_active and obj.is_superuser):
            messages.success(request, "You are no longer an operator.")
            return redirect("/")
        return super().response_change(request, obj)


class OrganizationForm(forms.ModelForm):
    class Meta:
        model = Organization
        fields = ["name"]

    def clean_name(self) -> str:
        if CONTROL_CHARACTERS.search(self.cleaned_data["name"]):
            raise forms.ValidationError("Cannot hold line breaks or other control characters.")
        return self.cleaned_data["name"]


class NewOrganizationForm(OrganizationForm):
    admin_email = forms.EmailField(
        max_length=150,
        label="Its first admin",
        help_text="An e-mail address. The next page shows how they sign in.",
        widget=widgets.UnfoldAdminEmailInputWidget,
    )


@admin.register(Organization, site=platform_site)
class OrganizationAdmin(ShowsSecretOnce, OperatorAdmin):
    menu = MenuItem("Platform", 10, "Organizations", "domain")
    list_display = ["name", "slug", "id", "created_at"]
    ordering = ["name"]
    search_fields = ["name", "slug"]
    fields = ["name", "slug", "id"]
    add_fieldsets = [(None, {"fields": ["name", "admin_email"]})]
    secret_template = "admin/platform/new_organization.html"

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["slug", "id"] if obj else []

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        return super().get_form(
            request, obj, change, **{**kwargs, "form": OrganizationForm if obj else NewOrganizationForm}
        )

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        """Show the service's refusal. A ServiceForm would find it by building the whole schema twice."""
        try:
            return super().add_view(request, form_url, extra_context)
        except ValidationError as error:
            messages.error(request, " ".join(error.messages))
            return redirect(request.path)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if change:
            obj.save(update_fields=["name"])
            return
        obj.created = create_organization(obj.name, form.cleaned_data["admin_email"], with_token=False)
        obj.id = obj.created.organization.id
        obj.refresh_from_db()

    def secrets_of(self, instance: Any) -> dict[str, str | None]:
        new, email = instance.created, instance.memberships.get().user.email
        return {"email": email, "password": new.password, "invitation_url": new.invitation_url}

    def get_deleted_objects(
        self, objs: Any, request: HttpRequest
    ) -> tuple[list[Any], dict[str, int], set[str], list[str]]:
        """Describe the deletion in words, since Django's own list would load every related row."""
        gone = "assets, results, integrations, members, tokens, audit log, files and key"
        return [f"Everything at {each.admin_path} goes with it: its {gone}." for each in objs], {}, set(), []

    def delete_model(self, request: HttpRequest, obj: Organization) -> None:
        delete_organization(obj)


class MembershipForm(ServiceForm):
    organization = forms.ModelChoiceField(Organization.objects.order_by("name"), widget=widgets.UnfoldAdminSelectWidget)
    user = forms.ModelChoiceField(User.objects.order_by("username"), widget=widgets.UnfoldAdminSelectWidget)
    role = role_field(Role.SUPER_ADMIN)

    def load(self, membership: Membership) -> None:
        self.initial = {"organization": membership.organization, "user": membership.user, "role": membership.role}
        self.fields["organization"].disabled = self.fields["user"].disabled = True

    def apply(self, instance: Membership) -> None:
        given = self.cleaned_data
        if instance._state.adding:
            instance.organization, instance.user, instance.role = given["organization"], given["user"], given["role"]
            members.admit(instance)
        else:
            members.save_member(instance, {"role": given["role"]})

    def field_for(self, path: str) -> str | None:
        return super().field_for("user" if path == "email" else path)


@admin.register(Membership, site=platform_site)
class MembershipAdmin(OperatorAdmin, MemberPages):
    """Lets the operator add a member directly, which is the way back in for an organization with no admin left."""

    menu = MenuItem("Platform", 20, "Members", "group")
    form = MembershipForm
    fields = ["organization", "user", "role"]
    list_display = ["email", "organization", "role", "state", "last_sign_in"]
    list_filter = ["role"]
    list_select_related = ["user", "organization"]
    ordering = ["organization__name", "user__email"]
    search_fields = ["user__email", "organization__name"]


@admin.register(PeriodicTask, site=platform_site)
class ScheduleAdmin(ChangeOnlyAdmin):
    """Lets the operator switch a schedule on or off. Beat rewrites the rest from the settings at each start."""

    menu = MenuItem("Platform", 40, "Periodic tasks", "schedule")
    list_display = ["name", "scheduler", "enabled", "last_run_at"]
    ordering = ["name"]
    fields = ["name", "task", "scheduler", "enabled", "last_run_at"]
    readonly_fields = ["name", "task", "scheduler", "last_run_at"]
