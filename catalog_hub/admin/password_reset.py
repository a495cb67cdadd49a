"""Serves "Forgot your password?" with Django's own views."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import views
from django.contrib.auth.forms import PasswordResetForm, SetPasswordForm
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.urls import path
from unfold.widgets import UnfoldAdminEmailInputWidget

from catalog_hub.admin.sign_in import NewPasswordForm, notice, page_context
from catalog_hub.operations.accounts import passwords
from tenants.actors import Actor, acting_as


class RequestForm(PasswordResetForm):
    email = forms.EmailField(
        label="E-mail",
        max_length=254,
        widget=UnfoldAdminEmailInputWidget(attrs={"autocomplete": "email", "autofocus": True}),
    )

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Queue the e-mail. Django would send it during the request, with a link to whichever host that names."""
        passwords.request_link(self.cleaned_data["email"])


class RequestReset(views.PasswordResetView):
    form_class = RequestForm
    template_name = "admin/password_reset/request.html"

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if not settings.EMAIL_HOST:
            advice = (
                "This hub sends no e-mail. Ask its operator for a link with which you can choose a new password. "
                "If you are the operator, run “catalog-hub manage reset_link EMAIL” on the hub's host."
            )
            return notice(request, "Forgot your password?", advice, status=200)
        return super().dispatch(request, *args, **kwargs)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | page_context(self.request, "Forgot your password?")


def requested(request: HttpRequest) -> HttpResponse:
    text = (
        "If that address has an account with a password, a link is on its way. It works once, within "
        f"{passwords.link_lifetime_hours()} hours. If none arrives, ask the hub's operator for one."
    )
    return notice(request, "Check your e-mail", text, status=200)


class ChoosePassword(views.PasswordResetConfirmView):
    form_class = NewPasswordForm
    template_name = "admin/password_reset/choose.html"
    success_url = settings.LOGIN_URL

    def get_user(self, uidb64: str) -> User | None:
        user = super().get_user(uidb64)
        return user if user and passwords.may_reset(user) else None

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        title = "Choose a new password" if self.validlink else "This link no longer works"
        return super().get_context_data(**kwargs) | page_context(self.request, title)

    @transaction.atomic
    def form_valid(self, form: "SetPasswordForm[User]") -> HttpResponse:
        response = super().form_valid(form)
        with acting_as(Actor(form.user.username, "admin")):
            passwords.after_replacing(form.user)
        messages.success(self.request, "Your password is set, and your other sessions have ended. Sign in with it.")
        return response


urlpatterns = [
    path("admin/password_reset/", RequestReset.as_view(), name="password_reset"),
    path("admin/password_reset/done/", requested, name="password_reset_done"),
    path("reset/<uidb64>/<token>/", ChoosePassword.as_view()),
]
