"""Builds the admin's form for each kind of catalog from its connector's declaration."""

from collections.abc import Iterable
from typing import Any, ClassVar

from django import forms
from unfold import widgets

from integrations.connectors.base import Connector, Publisher, Settings, Verifier
from integrations.models import CatalogIntegration
from integrations.setup import integrations
from tenants.admin import fields
from tenants.admin.base import ServiceForm
from tenants.inputs import patch_between
from tenants.schemas import current_organization

SECRETS_FOLLOW_HELP = "If you change it, the stored credentials are sent to the new address, unless you replace them."
RARELY_NEEDED = {
    "TLS, headers and logs": (
        "timeout_sec", "ca_certificate", "disable_ssl_verification", "client_certificate", "client_key",
        "extra_headers", "logging_level",
    ),
}  # fmt: skip


def _secret_field_name(name: str) -> str:
    return name if name == "auth_token" else f"secrets__{name}"


class IntegrationForm(ServiceForm):
    connector: ClassVar[type[Connector[Any]]]
    notes: list[str]  # These say what else the save changed.

    enabled = fields.switch_field("Enabled", "Off pauses both directions, and keeps what is waiting.")

    def add_fields(self) -> None:
        integration, secrets = self.instance, self.connector.secrets_class.model_fields
        self.initial = {"endpoint": integration.endpoint, "enabled": integration.enabled}
        kept = f" {SECRETS_FOLLOW_HELP}" if integration.secret_names else ""
        self.fields["endpoint"] = fields.text_field("Endpoint", self.connector.endpoint_help + kept)
        self.fields |= fields.fields_for(self.connector.settings_class, "config", integration.config)
        for name, info in secrets.items():
            field = self.fields[_secret_field_name(name)] = fields.text_field(
                fields.label_of(name, info), info.description or ""
            )
            attrs = {"placeholder": "Stored. Type to replace it." if name in integration.secret_names else ""}
            if fields.is_multiline(info):
                field.widget = fields.SecretArea(
                    attrs={**attrs, "rows": 3, "autocomplete": "off", "spellcheck": "false"}
                )
            else:
                field.widget = widgets.UnfoldAdminPasswordWidget(attrs={**attrs, "autocomplete": "new-password"})
        self.fields["forget"] = forms.MultipleChoiceField(
            label="Remove stored secrets",
            choices=[
                (name, fields.label_of(name, secrets[name])) for name in integration.secret_names if name in secrets
            ],
            required=False,
            widget=widgets.UnfoldAdminCheckboxSelectMultipleWidget,
        )

    def apply(self, instance: CatalogIntegration) -> None:
        instance.organization = current_organization()
        self.notes = integrations.save_integration(instance, self.changes())

    def changes(self) -> dict[str, Any]:
        given, declared = self.cleaned_data, self.connector.secrets_class.model_fields
        secrets: dict[str, Any] = dict.fromkeys(given["forget"])
        for name, info in declared.items():
            if text := given[_secret_field_name(name)]:
                secrets[name] = text if fields.plain_type(info.annotation) is str else self._parsed(name, text)
        config = fields.values_of(self.connector.settings_class, "config", given, self.instance.config)
        return {
            "kind": self.connector.kind,
            "endpoint": given["endpoint"],
            "enabled": given["enabled"],
            "config": patch_between(self.instance.config, config),
            **({"auth_token": secrets.pop("auth_token")} if "auth_token" in secrets else {}),
            "secrets": secrets,
        }

    @staticmethod
    def _parsed(name: str, text: str) -> object:
        try:
            return fields.JsonField().to_python(text)
        except forms.ValidationError:
            raise forms.ValidationError(
                {f"secrets.{name}": 'Must be a JSON object, such as {"name": "value"}.'}
            ) from None


def form_for(connector: type[Connector[Any]]) -> type[IntegrationForm]:
    return type(f"{connector.__name__}Form", (IntegrationForm,), {"connector": connector})


def fieldsets_for(
    connector: type[Connector[Any]], stored: CatalogIntegration | None
) -> list[tuple[str | None, dict[str, Any]]]:
    """Lay out the form: the connection, then the settings, then the sections that are folded away."""
    # The vendor's own settings come first, and then those that every kind has.
    declared = sorted(connector.settings_class.model_fields, key=lambda name: name in Settings.model_fields)
    every_setting = list(fields.fields_for(connector.settings_class, "config", {}))
    by_name = {name: [each for each in every_setting if each.split("__")[1] == name] for name in declared}
    by_name |= {name: [_secret_field_name(name)] for name in connector.secrets_class.model_fields}

    def take(names: Iterable[str]) -> list[str]:
        return [field for name in names for field in by_name.pop(name, ())]

    connection = [*(["endpoint"] if connector.endpoint_help else []), *take(connector.sign_in_fields)]
    by_name.pop("auth_token", None)
    if not issubclass(connector, Publisher):
        del by_name["warnings_fail"]
    if not issubclass(connector, Verifier):
        del by_name["verify_badges"]
    folded = {title: take(names) for title, names in {**connector.form_sections, **RARELY_NEEDED}.items()}
    forget = ["forget"] if stored and stored.secret_names else []
    connection += [*take(connector.secrets_class.model_fields), *forget, "enabled"]
    return [
        (f"Connection to {connector.label}", {"fields": connection}),
        ("Settings", {"fields": take(declared)}),
        *((title, {"fields": names, "classes": ["collapse"]}) for title, names in folded.items()),
    ]
