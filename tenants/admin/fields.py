"""Builds form fields from a pydantic model, so that each setting is declared only once."""

import json
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from django import forms
from django.forms.fields import InvalidJSONInput
from django.utils.html import escape
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python
from unfold import widgets

TYPE_IT_AGAIN = "Type it again. Nothing was saved, and a secret is never sent back."


def text_field(label: str, help_text: str = "", *, required: bool = False, **attrs: Any) -> forms.CharField:
    widget = widgets.UnfoldAdminTextareaWidget if "rows" in attrs else widgets.UnfoldAdminTextInputWidget
    return forms.CharField(label=label, help_text=escape(help_text), required=required, widget=widget(attrs=attrs))


def switch_field(label: str, help_text: str = "") -> forms.BooleanField:
    widget = widgets.UnfoldBooleanSwitchWidget
    return forms.BooleanField(label=label, help_text=escape(help_text), required=False, widget=widget)


class SecretArea(widgets.UnfoldAdminTextareaWidget):
    """Takes a secret of several lines. Like a password input, it never renders what was typed."""

    def format_value(self, value: object) -> None:
        return None


def is_secret(field: forms.Field) -> bool:
    return isinstance(field.widget, forms.PasswordInput | SecretArea)


def ask_for_secrets_again(form: forms.BaseForm) -> None:
    """Add an error to each secret that was typed into an invalid form.

    The form comes back with its secrets empty, and could otherwise be saved that way without anyone noticing.
    """
    if form.errors:
        for name, field in form.fields.items():
            if is_secret(field) and form.cleaned_data.get(name):
                form.add_error(name, TYPE_IT_AGAIN)


class LinesField(forms.CharField):
    """Edits a list of texts, one on each line."""

    widget = widgets.UnfoldAdminTextareaWidget(attrs={"rows": 3})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return [line.strip() for line in (self.prepare_value(value) or "").splitlines() if line.strip()] or None

    def has_changed(self, initial: Any, data: Any) -> bool:
        return (initial or None) != self.to_python(data)


class JsonField(forms.JSONField):
    """Edits a value as indented JSON."""

    widget = widgets.UnfoldAdminTextareaWidget(attrs={"rows": 4, "class": "hub-code", "spellcheck": "false"})

    def prepare_value(self, value: Any) -> Any:
        if value is None or isinstance(value, InvalidJSONInput):
            return value
        return json.dumps(value, indent=2, ensure_ascii=False)

    def to_python(self, value: Any) -> Any:
        try:
            return json.loads(value) if value and value.strip() else None
        except (ValueError, RecursionError) as error:
            raise forms.ValidationError(f"Not valid JSON: {error}") from None

    def bound_data(self, data: Any, initial: Any) -> Any:
        return InvalidJSONInput(data or "")  # This makes the form show it again exactly as it was typed.


class TextOrJsonField(JsonField):
    """Reads its value as JSON if it starts with a brace, and otherwise as plain text."""

    widget = widgets.UnfoldAdminTextareaWidget(attrs={"rows": 2, "class": "hub-code", "spellcheck": "false"})

    def prepare_value(self, value: Any) -> Any:
        return value if isinstance(value, str) else super().prepare_value(value)

    def to_python(self, value: Any) -> Any:
        text = (value or "").strip()
        return super().to_python(text) if text.startswith("{") else text or None


def fields_for(model: type[BaseModel], prefix: str, stored: Mapping[str, Any]) -> dict[str, forms.Field]:
    """Return a form field for each of the model's fields, named `<prefix>__<name>` and filled from `stored`.

    An empty field means the default, which it shows as its placeholder. A nested model gives several fields.
    """
    fields = {}
    for name, info in model.model_fields.items():
        if nested := _nested_model(info):
            for nested_name, field in fields_for(nested, f"{prefix}__{name}", stored.get(name) or {}).items():
                fields[nested_name], field.required = field, field.required and info.is_required()
        else:
            field = fields[f"{prefix}__{name}"] = _field(name, info)
            field.initial = stored.get(name, _default(info) if isinstance(field, forms.BooleanField) else None)
    return fields


def values_of(
    model: type[BaseModel], prefix: str, cleaned: Mapping[str, Any], stored: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the model's data from the fields that `fields_for` made, leaving out those that mean the default."""
    values = {}
    for name, info in model.model_fields.items():
        if nested := _nested_model(info):
            value = values_of(nested, f"{prefix}__{name}", cleaned, stored.get(name) or {}) or None
        else:
            value = cleaned[f"{prefix}__{name}"]
        untouched_switch = isinstance(value, bool) and value == _default(info) and name not in stored
        if value not in (None, "") and not untouched_switch:
            values[name] = value
    return values


def label_of(name: str, info: FieldInfo) -> str:
    return info.title or name.replace("_", " ").capitalize()


def is_multiline(info: FieldInfo) -> bool:
    return isinstance(info.json_schema_extra, dict) and info.json_schema_extra.get("format") == "multiline"


def plain_type(annotation: Any) -> Any:
    """Return the annotation without its constraints and without `| None`."""
    if get_origin(annotation) is Annotated:
        return plain_type(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        options = [each for each in get_args(annotation) if each is not NoneType]
        return plain_type(options[0]) if len(options) == 1 else annotation
    return annotation


def _nested_model(info: FieldInfo) -> type[BaseModel] | None:
    kind = plain_type(info.annotation)
    return kind if isinstance(kind, type) and issubclass(kind, BaseModel) else None


def _default(info: FieldInfo) -> Any:
    return None if info.is_required() else to_jsonable_python(info.get_default(call_default_factory=True))


def _field(name: str, info: FieldInfo) -> forms.Field:
    kind, default, label, help_text = (
        plain_type(info.annotation),
        _default(info),
        label_of(name, info),
        info.description or "",
    )
    placeholder = {"placeholder": f"{default:g}" if type(default) is float else default} if default else {}
    common: dict[str, Any] = {"label": label, "help_text": escape(help_text), "required": False}
    if kind is bool:
        return switch_field(label, help_text)
    if get_origin(kind) is Literal:
        choices = [("", f"Default ({default})" if default else "Default"), *((each, each) for each in get_args(kind))]
        return forms.ChoiceField(choices=choices, widget=widgets.UnfoldAdminSelectWidget, **common)
    if kind in (int, float):
        number = forms.IntegerField if kind is int else forms.FloatField
        return number(widget=widgets.UnfoldAdminIntegerFieldWidget(attrs=placeholder), **common)
    container = get_origin(kind) or kind
    if container in (list, tuple) and plain_type(get_args(kind)[0]) is str:
        return LinesField(label=label, help_text=escape(f"{help_text} One on each line.".strip()), required=False)
    if container in (list, tuple, dict, set, frozenset):
        how = "" if "JSON" in help_text or "{" in help_text else " As JSON."
        field = JsonField(label=label, help_text=escape(f"{help_text}{how}".strip()), required=False)
        if example := next(iter(info.examples or ()), default):
            field.widget.attrs["placeholder"] = json.dumps(example)
        return field
    if container in (Union, UnionType):
        return TextOrJsonField(**common)
    attrs: dict[str, Any] = {"rows": 3} if is_multiline(info) else {}
    return text_field(label, help_text, required=info.is_required(), **attrs, **placeholder)
