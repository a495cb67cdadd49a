"""Serves the sign-in page, which every organization and the platform share, and the page of an invitation."""

import re
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.views import LoginView, redirect_to_login
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from unfold.forms import AuthenticationForm
from unfold.widgets import INPUT_CLASSES

from catalog_hub.admin.navigation import organizations_of
from catalog_hub.admin.platform import platform_site
from tenants import invitations


class SignInForm(AuthenticationForm):
    error_messages = {"invalid_login": "That e-mail and password do not match."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].label = "E-mail"

    def clean_username(self) -> str:
        return self.cleaned_data["username"].lower()

    def confirm_login_allowed(self, user: Any) -> None:
        """Allow users who are not staff. A member's role decides what they may see."""


class NewPasswordForm(SetPasswordForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            field.widget.attrs["class"], field.help_text = " ".join(INPUT_CLASSES), ""


class SignIn(LoginView):
    form_class = SignInForm
    template_name = "admin/sign_in.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        extra = {"app_path": self.request.get_full_path(), "single_sign_on": bool(settings.CATALOG_HUB_OIDC_ISSUER)}
        return {**context, **page_context(self.request, "Sign in"), **extra}

    def get_success_url(self) -> str:
        return landing_page(self.request.user, super().get_success_url())


def landing_page(user: Any, asked_for: str) -> str:
    """Return where to go after signing in. Only a superuser is sent on to the platform's admin."""
    return "/" if asked_for.startswith("/admin/") and not user.is_superuser else asked_for


def client_address(request: HttpRequest) -> str | None:
    """Return the client's address as the outermost trusted proxy saw it.

    Each proxy appends the address that it saw to X-Forwarded-For. Anything before those is the client's own claim.
    """
    seen = [*filter(None, request.headers.get("X-Forwarded-For", "").split(",")), request.META.get("REMOTE_ADDR", "")]
    address = seen[max(len(seen) - 1 - settings.CATALOG_HUB_PROXY_COUNT, 0)].strip()
    if with_port := re.fullmatch(r"\[(.+)\](?::\d+)?|([\d.]+):\d+", address):  # Some proxies add the client's port.
        address = with_port[1] or with_port[2]
    try:
        return str(ip_address(address.partition("%")[0]))
    except ValueError:
        return request.META.get("REMOTE_ADDR") or None


def locked_out(request: HttpRequest, *_: object) -> HttpResponse:
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    context = page_context(request, "Too many failed sign-ins") | {"minutes": seconds // 60}
    response = render(request, "admin/locked_out.html", context, status=429)
    response["Retry-After"] = seconds
    return response


@login_required
def home(request: HttpRequest) -> HttpResponse:
    if organizations := organizations_of(request.user):
        return redirect(organizations[0].admin_path)
    if request.user.is_superuser:
        return redirect("/admin/")
    advice = "Ask an admin of the organization that you want to join for an invitation link."
    return notice(request, "No organization yet", advice, status=403)


@transaction.atomic
def invitation(request: HttpRequest, code: str) -> HttpResponse:
    membership = invitations.find(code)
    if membership is None:
        return notice(
            request, "This link no longer works", "It was used, or a newer one has replaced it. Ask for that one.", 404
        )
    user, form = membership.user, None
    if invitations.link_sets_password(user):
        form = NewPasswordForm(user, request.POST or None)
    elif request.user != user:
        messages.info(request, f"To join {membership.organization}, sign in as {user.email}.")
        return redirect_to_login(request.get_full_path())
    if request.method == "POST" and (form is None or form.is_valid()):
        if form:
            login(request, form.save(), backend=settings.AUTHENTICATION_BACKENDS[-1])
        invitations.accept(membership, chose_password=form is not None)
        return redirect(membership.organization.admin_path)
    context = {**page_context(request, f"Join {membership.organization}"), "form": form, "membership": membership}
    return render(request, "admin/invitation.html", context)


def notice(request: HttpRequest, title: str, text: str, status: int) -> HttpResponse:
    return render(request, "admin/notice.html", {**page_context(request, title), "text": text}, status=status)


def page_context(request: HttpRequest, title: str) -> dict[str, Any]:
    return {**platform_site.each_context(request), "title": title}
