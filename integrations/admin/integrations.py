"""Provides the admin pages for integrations, with their buttons."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.db.models import Count, QuerySet
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.utils.html import format_html

from integrations.admin.form_tests import TestableAdmin
from integrations.admin.integration_form import IntegrationForm, fieldsets_for, form_for
from integrations.admin.work import run_outcome
from integrations.connection.factory import connect
from integrations.connectors import connectors
from integrations.connectors.base import Capability, CatalogError, Connector, Discoverer, Exporter, Publisher
from integrations.models import CatalogIntegration, DeliveryStatus, Direction
from integrations.setup import diagnostics, integrations
from integrations.sync.outbox import enqueue
from integrations.sync.verify.counts import badge_counts
from integrations.sync.worker import delays, runs
from tenants.admin.links import page_of
from tenants.admin.site import MenuItem, organization_site
from tenants.admission import admitted
from tenants.middleware import membership_of
from tenants.models import ADMINS
from tenants.templatetags.hub import status_label

ABILITIES = {Publisher: "shows quality badges", Discoverer: "discovers tables", Exporter: "takes the hub's metadata"}
UNDELIVERED = (DeliveryStatus.PENDING, DeliveryStatus.FAILED, DeliveryStatus.UNMATCHED)


def run_buttons(integration: CatalogIntegration) -> list[dict[str, str]]:
    """Describe the button that starts a run, for each direction that the integration can run in."""
    directions = runs.directions_of(integration) if integration.enabled else []
    if integration.enabled and Capability.VERIFY in integration.capabilities:
        directions.append(Direction.VERIFY)
    words = {
        Direction.INBOUND: ("Sync now", f"Reads the tables of {integration}."),
        Direction.OUTBOUND: (
            "Export now" if Direction.INBOUND in directions else "Initialize",
            f"Writes the hub's metadata to {integration}.",
        ),
        Direction.VERIFY: ("Verify badges", "Reads and repairs the badges."),
    }
    return [{"direction": each, "label": words[each][0], "help": words[each][1]} for each in directions]


@admin.register(CatalogIntegration, site=organization_site)
class IntegrationAdmin(TestableAdmin):
    readers = writers = ADMINS
    menu = MenuItem("Catalogs", 10, "Integrations", "cable")
    buttons = dict.fromkeys(("test", "sync", "pause", "resume", "replay", "download", "withdraw"), ADMINS)
    list_display = ["catalog", "endpoint", "current_state", "waiting", "last_sync", "quick_actions"]
    summary_template = "admin/integrations/integration.html"
    delete_confirmation_template = "admin/integrations/delete.html"
    test_label, test_under_fieldset = "Test connection", 1

    def get_queryset(self, request: HttpRequest) -> QuerySet[CatalogIntegration]:
        return membership_of(request).organization.integrations.prefetch_related("lanes").order_by("kind")

    def catalog(self, integration: CatalogIntegration) -> str:
        return str(integration)

    @admin.display(description="State")
    def current_state(self, integration: CatalogIntegration) -> str:
        return format_html("{} {}", status_label(integration.state), "Being deleted" if integration.deleting else "")

    def waiting(self, integration: CatalogIntegration) -> str:
        return f"{integration.deliveries.filter(status=DeliveryStatus.PENDING).count():,}"

    @admin.display(description="Last full sync")
    def last_sync(self, integration: CatalogIntegration) -> str | None:
        return naturaltime(integration.last_synced_at) if integration.last_synced_at else None

    @admin.display(description="")
    def quick_actions(self, integration: CatalogIntegration) -> str:
        syncs = [button for button in run_buttons(integration) if button["direction"] != Direction.VERIFY]
        context = {"integration": integration, "run_button": next(iter(syncs), None)}
        return render_to_string("admin/integrations/quick_actions.html", context)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        """Ask for the kind of catalog first, since the form depends on it."""
        if _kind_asked_for(request) in connectors() or not self.has_add_permission(request):
            return super().add_view(request, form_url, extra_context)
        existing = {integration.kind: integration for integration in self.get_queryset(request)}
        kinds = [
            {
                "kind": kind,
                "label": connector.label,
                "abilities": [text for base, text in ABILITIES.items() if issubclass(connector, base)],
                "existing": existing.get(kind),
            }
            for kind, connector in connectors().items()
        ]
        return organization_site.render(
            request, "admin/integrations/choose_kind.html", title="Add integration", kinds=kinds
        )

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        return super().get_form(request, obj, change, **{**kwargs, "form": form_for(_connector(request, obj))})

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        return fieldsets_for(_connector(request, obj), obj)

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], **kwargs: Any) -> HttpResponse:
        one_button = {"show_save_and_add_another": False, "show_save_and_continue": False}
        return super().render_change_form(request, context | one_button, **kwargs)

    def test_form(self, form: IntegrationForm) -> diagnostics.TestResult:
        with admitted(form.trial.organization_id):
            return diagnostics.test_changes(form.instance, form.trial, form.changes())

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        _show_notes(request, form.notes)

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: Any = None) -> HttpResponse:
        return self.response_change(request, obj)

    def response_change(self, request: HttpRequest, obj: Any) -> HttpResponse:
        messages.success(request, f"{obj} was saved.")
        return redirect(page_of(obj))

    def summary(self, request: HttpRequest, instance: CatalogIntegration) -> dict[str, Any]:
        undelivered = instance.deliveries.filter(status__in=UNDELIVERED).values_list("status").annotate(Count("id"))
        return {
            "deliveries": dict.fromkeys(UNDELIVERED, 0) | dict(undelivered),
            "advice": delays.advice_on(instance),
            "warnings": diagnostics.warnings_of(instance),
            "counters": {name: n for name, n in instance.counters.items() if not name.startswith("deliveries_")},
            "delivered": instance.counters.get("deliveries_delivered", 0),
            "run_buttons": run_buttons(instance),
            "badges": badge_counts([instance.id])[instance.id],
            "syncs": bool(runs.directions_of(instance)),
            "can_download": Capability.DOWNLOAD in instance.capabilities,
            "runs": [(run, run_outcome(run)) for run in instance.runs.order_by("-id")[:5]],
        }

    def render_delete_form(self, request: HttpRequest, context: dict[str, Any]) -> HttpResponse:
        badges = context["object"].placements.shown().count()
        return super().render_delete_form(request, context | {"title": "Delete integration", "badges": badges})

    def remove(self, instance: CatalogIntegration) -> None:
        integrations.delete_integration(instance)

    def withdraw(self, request: HttpRequest, integration: CatalogIntegration) -> HttpResponse:
        integrations.delete_integration(integration, retract_badges=True)
        messages.success(request, f"The badges are being taken out of {integration}. Then its integration is deleted.")
        return redirect("admin:integrations_catalogintegration_changelist")

    def test(self, request: HttpRequest, integration: CatalogIntegration) -> None:
        with admitted(integration.organization_id):
            tested = diagnostics.test_connection(integration, {})
        passed = messages.WARNING if tested.has_warning else messages.SUCCESS
        messages.add_message(request, passed if tested.ok else messages.ERROR, tested.message)

    def sync(self, request: HttpRequest, integration: CatalogIntegration) -> HttpResponse:
        options = {name: request.POST[name] for name in ("direction", "dry_run") if name in request.POST}
        return redirect(page_of(runs.start_run(integration, options)))

    def pause(self, request: HttpRequest, integration: CatalogIntegration) -> None:
        integrations.save_integration(integration, {"enabled": False})
        messages.success(request, f"{integration} is paused. Nothing is lost while it is.")

    def resume(self, request: HttpRequest, integration: CatalogIntegration) -> None:
        _show_notes(request, integrations.save_integration(integration, {"enabled": True}))
        messages.success(request, f"{integration} is resumed.")

    def replay(self, request: HttpRequest, integration: CatalogIntegration) -> None:
        count = enqueue.replay(integration, {"scope": request.POST.get("scope", "failed")})
        if count:
            messages.success(request, f"{count:,} {'delivery is' if count == 1 else 'deliveries are'} queued again.")
        else:
            messages.info(request, "There is nothing to send again.")

    def download(self, request: HttpRequest, integration: CatalogIntegration) -> HttpResponseBase | None:
        if Capability.DOWNLOAD not in integration.capabilities:
            raise Http404
        try:
            with connect(integration) as connector:
                name, content = connector.download()
        except CatalogError as error:
            messages.error(request, str(error))
            return None
        return FileResponse(content, as_attachment=True, filename=name)


def _show_notes(request: HttpRequest, notes: list[str]) -> None:
    for note in notes:
        messages.info(request, note)


def _kind_asked_for(request: HttpRequest) -> str:
    return request.GET.get("kind") or request.POST.get("kind", "")


def _connector(request: HttpRequest, integration: CatalogIntegration | None) -> type[Connector[Any]]:
    return integration.connector_class if integration else connectors()[_kind_asked_for(request)]
