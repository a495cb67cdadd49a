"""Makes an "add" page safe to send twice, where its reply shows a secret that the hub does not keep.

Each rendering of a form has a CSRF token of its own, so a double click or a reload sends the very same data and a
fresh form does not. The first submission stores what it showed, encrypted under a key derived from that data.
"""

import json
from base64 import urlsafe_b64encode
from contextlib import suppress
from datetime import timedelta
from hashlib import sha256
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.crypto import salted_hmac
from unfold.admin import ModelAdmin

from tenants.models import Submission

SHOWN_AGAIN_FOR = timedelta(minutes=15)


class ShowsSecretOnce(ModelAdmin):
    secret_template: str  # Its context has the new object as `original`, and whatever `secrets_of` returned.

    def secrets_of(self, instance: Any) -> dict[str, str | None]:
        """Return what only the instance that has just been saved can tell."""
        raise NotImplementedError

    @transaction.atomic
    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not (key := _key_of(request)):
            return super().add_view(request, form_url, extra_context)
        # While the first click is being handled, the second one waits here for its row.
        submission, is_first = Submission.objects.get_or_create(digest=sha256(key).hexdigest())
        if not is_first:
            return self._show_again(request, key, submission)
        response = super().add_view(request, form_url, extra_context)
        Submission.objects.filter(digest=submission.digest, encrypted_outcome=b"").delete()  # The form had errors.
        return response

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: Any = None) -> HttpResponse:
        """Show the secrets in this response. A redirect with a message would put them in a cookie."""
        secrets = self.secrets_of(obj)
        if key := _key_of(request):
            outcome = Fernet(key).encrypt(json.dumps([str(obj.pk), secrets]).encode())
            Submission.objects.filter(digest=sha256(key).hexdigest()).update(encrypted_outcome=outcome)
        return self._show(request, obj, secrets)

    def _show_again(self, request: HttpRequest, key: bytes, submission: Submission) -> HttpResponse:
        with suppress(InvalidToken):
            outcome = Fernet(key).decrypt(bytes(submission.encrypted_outcome), int(SHOWN_AGAIN_FOR.total_seconds()))
            id, secrets = json.loads(outcome)
            if self.has_add_permission(request) and (instance := self.get_object(request, id)):
                return self._show(request, instance, secrets)
        messages.warning(request, f"This form was sent before, so no second {self.opts.verbose_name} was made.")
        return redirect(f"admin:{self.opts.app_label}_{self.opts.model_name}_changelist")

    def _show(self, request: HttpRequest, instance: Any, secrets: dict[str, str | None]) -> HttpResponse:
        page = {"title": f"New {self.opts.verbose_name}", "original": instance}
        return TemplateResponse(request, self.secret_template, self.admin_site.each_context(request) | page | secrets)


def _key_of(request: HttpRequest) -> bytes | None:
    """Return a key that only this session's sending of this form gives, or None if the request is no browser's form."""
    if "csrfmiddlewaretoken" not in request.POST:
        return None
    # The admin's buttons have names that start with an underscore, and a second click may hit another one.
    fields = sorted(each for each in request.POST.lists() if not each[0].startswith("_"))
    sent = json.dumps([request.session.session_key, request.path, fields])
    return urlsafe_b64encode(salted_hmac(__name__, sent, algorithm="sha256").digest())
