"""Serves the buttons that test what is typed in a form, and save nothing.

Such a button posts the form with htmx, and shows the reply beside itself. So the form keeps even its secrets, which a
new page would never be sent.
"""

from collections.abc import Callable
from typing import Any, ClassVar

from django import forms
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from integrations.setup.diagnostics import TestResult
from tenants.admin.base import ServiceAdmin
from tenants.admin.fields import TYPE_IT_AGAIN
from tenants.admission import Busy


class TestableAdmin(ServiceAdmin):
    """Puts a test button under one of the fieldsets of the pages that add and change an object."""

    change_form_template = "admin/parts/testable_form.html"
    test_label: ClassVar[str]
    test_under_fieldset: ClassVar[int]  # The first is 1.

    def test_form(self, form: Any) -> TestResult:
        raise NotImplementedError

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        if "_test" not in request.POST:
            return super().changeform_view(request, object_id, form_url, extra_context)
        if not self.allows(request, self.writers):
            raise PermissionDenied
        instance = self.find(request, object_id) if object_id else None
        form = self.get_form(request, instance, change=bool(instance))(request.POST, instance=instance)
        return render_test(request, form, lambda: self.test_form(form))


def render_test(request: HttpRequest, form: forms.BaseForm, test: Callable[[], TestResult]) -> HttpResponse:
    """Call `test` if the form is valid, and return its outcome as a part of a page."""
    try:
        tested = test() if form.is_valid() else TestResult(False, f"Nothing was tested. {_errors_in_words(form)}")
    except ValidationError as error:
        tested = TestResult(False, " ".join(error.messages))
    except Busy as busy:
        tested = TestResult(False, f"{busy} Try again in a moment.")
    return render(request, "admin/parts/test_outcome.html", {"tested": tested})


def _errors_in_words(form: forms.BaseForm) -> str:
    of_fields = [f"{field.label}: {error}" for field in form for error in field.errors if error != TYPE_IT_AGAIN]
    return " ".join([*map(str, form.non_field_errors()), *of_fields])
