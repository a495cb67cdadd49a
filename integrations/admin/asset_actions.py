"""Provides the actions on the selected rows of the list of assets. Each first says how many it would reach."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import pluralize

from integrations.admin.retiring import reason_field
from tenants import bulk_actions
from tenants.admin.fields import text_field
from tenants.admin.site import organization_site
from tenants.assets.models import DataAsset

NAMES_SHOWN = 20
SELECTION = ("action", "select_across", "_selected_action")


class Confirmation(forms.Form):
    """Holds the count that the person saw. A filter may select more by the time that they confirm."""

    confirmed = forms.IntegerField(widget=forms.HiddenInput)

    def __init__(self, request: HttpRequest, assets: QuerySet[DataAsset]) -> None:
        self.assets, self.count = assets, assets.count()
        is_sent = "confirmed" in request.POST
        self.is_stale = is_sent and request.POST["confirmed"] != str(self.count)
        now = {"confirmed": self.count}
        super().__init__(request.POST.dict() | now if is_sent else None, initial=now)

    def clean(self) -> None:
        if self.is_stale:
            raise forms.ValidationError("Nothing was done, since the selection has changed. Look at it again.")

    def page(self, request: HttpRequest, verb: str, question: str, effect: str) -> HttpResponse:
        return organization_site.render(
            request,
            "admin/assets/confirm_many.html",
            title=f"{question} {self.count:,} asset{pluralize(self.count)}?",
            verb=verb,
            effect=effect,
            form=self,
            assets=self.assets[:NAMES_SHOWN],
            selection=[(name, request.POST.getlist(name)) for name in SELECTION],
        )


class RetirementConfirmation(Confirmation):
    reason = reason_field()
    validation = text_field("Validation", "Retire only this validation's checks. If empty, those of all.")


# Only admins have the permission to delete, and retiring in bulk is for them too.
@admin.action(description="Retire their checks", permissions=["delete"])
def retire_checks(model_admin: Any, request: HttpRequest, assets: QuerySet[DataAsset]) -> HttpResponse | None:
    return _retire(request, assets.exclude(checked_at=None), only_overdue=False)


@admin.action(description="Retire their overdue checks", permissions=["delete"])
def retire_overdue(model_admin: Any, request: HttpRequest, assets: QuerySet[DataAsset]) -> HttpResponse | None:
    return _retire(request, assets.filter(overdue=True), only_overdue=True)


def _retire(request: HttpRequest, assets: QuerySet[DataAsset], *, only_overdue: bool) -> HttpResponse | None:
    form, checks = RetirementConfirmation(request, assets), "overdue checks" if only_overdue else "checks"
    if not form.count:
        messages.warning(request, f"None of the selected assets has {checks}.")
        return None
    if not form.is_valid():
        failures = "Other failures stay." if only_overdue else "That includes failures, so red badges go."
        effect = f"They stop counting until they run again. {failures} Each asset's page can undo it."
        return form.page(request, "Retire", f"Retire the {checks} of", effect)
    validation, reason = form.cleaned_data["validation"] or None, form.cleaned_data["reason"]
    if count := bulk_actions.retire(assets, validation, only_overdue=only_overdue, reason=reason):
        messages.success(request, f"The {checks} of {count:,} asset{pluralize(count)} were retired.")
    else:
        messages.warning(request, "Nothing was retired, since none of these assets has such a check.")
    return None


@admin.action(description="Delete them", permissions=["delete"])
def delete_assets(model_admin: Any, request: HttpRequest, assets: QuerySet[DataAsset]) -> HttpResponse | None:
    if not (form := Confirmation(request, assets)).is_valid():
        effect = "Their results are deleted too, and their badges are taken out of the catalogs. This cannot be undone."
        return form.page(request, "Delete", "Delete", effect)
    count = bulk_actions.delete(assets)
    messages.success(request, f"{count:,} asset{pluralize(count, ' was,s were')} deleted.")
    return None
