"""Validates what people send. The admin and the API hand the same plain data to a service, which reads it here."""

import math
import re
import unicodedata
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated, Any, TypeVar

import ijson
import pydantic
from django.conf import settings
from django.core import validators
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from pydantic import AfterValidator, BeforeValidator, StringConstraints

MAX_REPORTED_ERRORS = 50
MAX_FIELDS = 1000
MAX_TEXT_LENGTH = 1_000_000  # This holds for each text that has no lower limit of its own.
MAX_SETTINGS_VALUES = 200_000
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
UNSTORABLE_TEXT = "Text cannot hold a NUL character or half a surrogate pair. Remove it."
_CONTAINERS = (dict, list)
CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f]")
PLAINER_MESSAGES = {
    "extra_forbidden": "Unknown field.",
    "missing": "This field is required.",
    "model_type": "Must be a JSON object.",
}


class Conflict(ValidationError):
    """Says that the input is valid but clashes with what is stored. The API answers it with 409."""


class Input(pydantic.BaseModel):
    """Is the base of every input. Give each list its `at_most`, since pydantic builds every error before it raises."""

    model_config = pydantic.ConfigDict(
        extra="forbid", allow_inf_nan=False, hide_input_in_errors=True, str_max_length=MAX_TEXT_LENGTH
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def has_few_fields(cls, data: object) -> object:
        return _few_fields(data)


M = TypeVar("M", bound=pydantic.BaseModel)


def parse(model: type[M], data: object, at: str = "") -> M:
    """Validate the data as the model, or raise Django's ValidationError.

    Each error is keyed by the dotted path of its field, under `at`, and never quotes the value.
    """
    try:
        return model.model_validate(data)
    except pydantic.ValidationError as failure:
        errors: dict[str, list[str]] = {}
        # As objects, all the errors of one request could take hundreds of megabytes.
        as_json = failure.json(include_url=False, include_context=False, include_input=False).encode()
        for error in islice(ijson.items(as_json, "item"), MAX_REPORTED_ERRORS):
            message = PLAINER_MESSAGES.get(error["type"]) or error["msg"].removeprefix("Value error, ")
            errors.setdefault(field_path(at, *error["loc"]), []).append(message)
        raise ValidationError(errors) from None


def field_path(*parts: object) -> str:
    return ".".join(str(part) for part in parts if part not in ("", NON_FIELD_ERRORS)) or NON_FIELD_ERRORS


def merge_patch(current: Mapping[str, Any], patch: object) -> dict[str, Any]:
    """Apply a JSON merge patch (RFC 7386): omitted fields stay, null clears, and objects merge."""
    if not isinstance(patch, Mapping):
        raise ValidationError("The body must be a JSON object.")
    merged = dict(current)
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, Mapping):
            merged[key] = merge_patch(merged[key] if isinstance(merged.get(key), Mapping) else {}, value)
        else:
            merged[key] = value
    return merged


def patched(model: type[M], current: Mapping[str, Any], patch: object, at: str = "") -> M:
    """Apply a merge patch, and validate the result as the model.

    An unknown field is refused even if the patch only clears it, since that is as likely to be a typing mistake.
    """
    merged = merge_patch(current, patch)
    assert isinstance(patch, Mapping)
    return parse(model, merged | {key: None for key in patch if key not in model.model_fields}, at)


def patch_between(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """Return the merge patch that turns `old` into `new`. Forms and PUT need it, since they send whole values."""
    patch: dict[str, Any] = dict.fromkeys(old.keys() - new.keys())
    for key, value in new.items():
        if isinstance(value, Mapping) and isinstance(old.get(key), Mapping):
            patch[key] = patch_between(old[key], value)
        else:
            patch[key] = value
    return patch


def check_storable(value: object) -> None:
    """Raise ValidationError for values that a JSON parser accepts but PostgreSQL or a catalog does not."""
    if found := _first_unstorable([value], settings.CATALOG_HUB_MAX_JSON_DEPTH):
        message, _, *path = found
        raise ValidationError(
            {field_path(*(path[:6] if len(path) >= settings.CATALOG_HUB_MAX_JSON_DEPTH else path)): message}
        )


def _first_unstorable(holder: dict[str, Any] | list[Any], levels_left: int) -> tuple[Any, ...]:
    """Return what is wrong in the object or list, followed by the path to it. It is empty if nothing is."""
    if isinstance(holder, dict) and UNSTORABLE.search("".join(map(str, holder))):
        return (UNSTORABLE_TEXT,)
    for key, item in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(item, str):
            if UNSTORABLE.search(item):
                return UNSTORABLE_TEXT, key
        elif isinstance(item, _CONTAINERS):
            if not levels_left:
                return f"Nested deeper than the limit of {settings.CATALOG_HUB_MAX_JSON_DEPTH} levels.", key
            if found := _first_unstorable(item, levels_left - 1):
                return found[0], key, *found[1:]
        elif isinstance(item, float) and not math.isfinite(item):
            return "NaN and Infinity are not JSON numbers. Send null or text.", key
    return ()


def _single_line(text: str) -> str:
    if CONTROL_CHARACTERS.search(text):
        raise ValueError("Cannot hold line breaks or other control characters.")
    return text


def _normalized(text: object) -> object:
    """Normalize text as Django does a user name. A look-up would otherwise miss the account that it collides with."""
    return unicodedata.normalize("NFKC", text) if isinstance(text, str) else text


def _email(text: str) -> str:
    try:
        validators.validate_email(text)
    except ValidationError:
        raise ValueError("Not an e-mail address.") from None
    return text


def _require_iso_time(moment: object) -> object:
    """Refuse a bare number, which could be seconds or milliseconds. pydantic would also read "2026" as one."""
    if isinstance(moment, datetime) or (isinstance(moment, str) and re.match(r"\d{4}-", moment)):
        return moment
    raise ValueError("Must be an ISO 8601 time, such as 2026-03-01T08:00:00Z.")


def _in_utc(moment: datetime) -> datetime:
    if not 1970 < moment.year < 9999:
        raise ValueError("The year must lie between 1971 and 9998.")
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)


def _few_fields(data: object) -> object:
    if isinstance(data, dict) and len(data) > MAX_FIELDS:
        raise ValueError(f"Has more than the limit of {MAX_FIELDS:,} fields.")
    return data


def _count_values(value: object) -> int:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_count_values, items))


def _few_values(value: object) -> object:
    if _count_values(value) > MAX_SETTINGS_VALUES:
        raise ValueError(f"Holds more than the limit of {MAX_SETTINGS_VALUES:,} values.")
    return value


def at_most(length: int) -> Any:
    """Return the constraints of a list that is at most this long, and whose first bad item ends its validation."""
    return pydantic.Field(max_length=length, fail_fast=True)


def line(max_length: int) -> Any:
    """Return the constraints of a text that is stripped, not empty, and at most this long."""
    return StringConstraints(strip_whitespace=True, min_length=1, max_length=max_length)


SingleLine = AfterValidator(_single_line)
FewFields = BeforeValidator(_few_fields)
# A connector's own model judges these later.
ConnectorSettings = Annotated[dict[str, Any], FewFields, AfterValidator(_few_values)]
Label = Annotated[str, line(200), SingleLine]
Email = Annotated[str, line(150), BeforeValidator(_normalized), AfterValidator(_email)]
Moment = Annotated[datetime, BeforeValidator(_require_iso_time), AfterValidator(_in_utc)]
