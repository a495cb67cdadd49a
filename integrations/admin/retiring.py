"""Provides the page that retires a validation or a check. It asks for a reason, and offers a waiver in its place."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.validators import RegexValidator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone
from unfold.widgets import UnfoldAdminTextInputWidget

from tenants.admin.links import page_of
from tenants.admin.site import has_role, organization_site
from tenants.assets.models import DataAsset
from tenants.ids import as_id
from tenants.inputs import CONTROL_CHARACTERS
from tenants.models import ADMINS
from tenants.quality import by_hand, judging, verdict
from tenants.quality.check_history import connection_of
from tenants.quality.models import Retirement, Validation

CHECKS_SHOWN = 20


def reason_field() -> forms.CharField:
    return forms.CharField(
        help_text="It is kept in the table's timeline and the audit log.",
        max_length=by_hand.LONGEST_REASON,
        validators=[RegexValidator(CONTROL_CHARACTERS, "Must be one line.", inverse_match=True)],
        widget=UnfoldAdminTextInputWidget(attrs={"placeholder": "The test was deleted", "autofocus": True}),
    )


class RetireForm(forms.Form):
    reason = reason_field()


def _worst_first(validation: Validation, key: str | None, connection: str | None) -> list[judging.JudgedCheck]:
    """Return the checks that count in the validation, or those of them that have this key or connection."""
    terms, now = judging.load_terms([validation.asset_id])[validation.asset_id], timezone.now()
    checks = (
        each
        for stored in Validation.objects.filter(id=validation.id)
        for each in judging.judge_validation(stored, terms, verdict.Policy(), now)
        if key in (None, each.check["key"]) and connection in (None, connection_of(each.check))
    )
    return sorted(checks, key=lambda each: verdict.WORST_FIRST.index(each.status))


def retire_page(request: HttpRequest, object_id: UUID) -> HttpResponse:
    given = request.GET.dict() | request.POST.dict()
    asset = get_object_or_404(DataAsset.objects.slim(), id=object_id)
    validation = get_object_or_404(asset.validations.only("asset", "name"), id=as_id(given.get("validation")))
    key, connection = given.get("check"), given.get("connection")
    if not (checks := _worst_first(validation, key, connection)):
        messages.info(request, "That no longer counts, so there is nothing to retire.")
        return redirect(page_of(asset))
    can_be_waived = any(each.status in verdict.TROUBLE and not each.waiver for each in checks)
    checks, more = checks[:CHECKS_SHOWN], len(checks[CHECKS_SHOWN:])  # Retiring loads them all again.
    what, is_trouble = checks[0].check["name"] if key else validation.name, checks[0].status in verdict.TROUBLE

    form = RetireForm(request.POST if request.method == "POST" else None)
    form.fields["reason"].required = is_trouble
    if form.is_valid():
        by_hand.retire_validation(
            asset.id, validation.name, [key] if key else None, connection, form.cleaned_data["reason"]
        )
        messages.success(request, f"{what} no longer counts, until it runs again. You can undo that under Checks.")
        return redirect(page_of(asset))
    scope = {"asset": str(asset.id), "validation": validation.name, "check": key or "", "connection": connection or ""}
    return organization_site.render(
        request,
        "admin/assets/retire.html",
        title=f"Retire {what}",
        asset=asset,
        form=form,
        checks=checks,
        more=more,
        days=Retirement.KEPT.days,
        offers_a_waiver=can_be_waived,
        waiver_url=reverse("admin:quality_waiver_add", query=scope) if has_role(request, ADMINS) else "",
    )
