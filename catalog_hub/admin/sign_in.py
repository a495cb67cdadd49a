"""One sign-in page for every organization and the platform, and the page that an invitation opens."""

from typing import Any

from django.conf import settings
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
from tenants import members


class SignInForm(AuthenticationForm):
    error_messages = {"invalid_login": "That e-mail and password do not match."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].label = "E-mail"

    def clean_username(self) -> str:
        return self.cleaned_data["username"].lower()

    def confirm_login_allowed(self, user: Any) -> None:
        """Members are not staff; what they may see is decided by their role."""


class SignIn(LoginView):
    form_class = SignInForm
    template_name = "admin/login.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        return {**context, **_page(self.request, "Sign in"), "app_path": self.request.get_full_path()}

    def get_success_url(self) -> str:
        url = super().get_success_url()
        return "/" if url.startswith("/admin/") and not self.request.user.is_superuser else url


@login_required
def home(request: HttpRequest) -> HttpResponse:
    if organizations := organizations_of(request.user):
        return redirect(organizations[0].admin_path)
    if request.user.is_superuser:
        return redirect("/admin/")
    return _notice(request, "No organization yet", "Ask one of its admins for an invitation link.", status=403)


@transaction.atomic
def invitation(request: HttpRequest, code: str) -> HttpResponse:
    membership = members.open_invitation(code)
    if membership is None:
        return _notice(
            request, "This link no longer works", "It was used, or is over a week old. Ask for a new one.", 404
        )
    user, form = membership.user, None
    if user.is_active and not user.has_usable_password() and user.last_login is None:
        form = SetPasswordForm(user, request.POST or None)
        for field in form.fields.values():
            field.widget.attrs["class"], field.help_text = " ".join(INPUT_CLASSES), ""
    elif request.user != user:
        return redirect_to_login(request.get_full_path())
    if request.method == "POST" and (form is None or form.is_valid()):
        if form:
            login(request, form.save(), backend=settings.AUTHENTICATION_BACKENDS[-1])
        members.accept_invitation(membership)
        return redirect(membership.organization.admin_path)
    context = {**_page(request, f"Join {membership.organization}"), "form": form, "membership": membership}
    return render(request, "admin/invitation.html", context)


def _notice(request: HttpRequest, title: str, text: str, status: int) -> HttpResponse:
    return render(request, "admin/notice.html", {**_page(request, title), "text": text}, status=status)


def _page(request: HttpRequest, title: str) -> dict[str, Any]:
    return {**platform_site.each_context(request), "title": title}
