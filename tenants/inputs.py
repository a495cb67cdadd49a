"""How services read what people send. The admin and the API hand them the same plain data."""

import math
import re
import unicodedata
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

import pydantic
from django.conf import settings
from django.core import validators
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from pydantic import AfterValidator, BeforeValidator, StringConstraints

MAX_REPORTED_ERRORS = 50
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f]")
PLAINER_MESSAGES = {
    "extra_forbidden": "Unknown field.",
    "missing": "This field is required.",
    "model_type": "Must be a JSON object.",
}


class Conflict(ValidationError):
    """The input is sound, but clashes with what is stored."""


class Input(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


M = TypeVar("M", bound=pydantic.BaseModel)


def parse(model: type[M], data: object, at: str = "") -> M:
    """Errors are keyed by the dotted path of their field, under `at`, and never quote the value."""
    try:
        return model.model_validate(data)
    except pydantic.ValidationError as failure:
        errors: dict[str, list[str]] = {}
        for error in failure.errors()[:MAX_REPORTED_ERRORS]:
            message = PLAINER_MESSAGES.get(error["type"]) or error["msg"].removeprefix("Value error, ")
            errors.setdefault(field_path(at, *error["loc"]), []).append(message)
        raise ValidationError(errors) from None


def field_path(*parts: object) -> str:
    return ".".join(str(part) for part in parts if part not in ("", NON_FIELD_ERRORS)) or NON_FIELD_ERRORS


def merge_patch(current: Mapping[str, Any], patch: object) -> dict[str, Any]:
    """RFC 7386: omitted fields stay, null clears, and objects merge."""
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
    """Clearing a field that does not exist is as much a typing mistake as setting it."""
    merged = merge_patch(current, patch)
    assert isinstance(patch, Mapping)
    return parse(model, merged | {key: None for key in patch if key not in model.model_fields}, at)


def patch_between(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """The merge patch that turns `old` into `new`, for forms, which always send whole values."""
    patch: dict[str, Any] = dict.fromkeys(old.keys() - new.keys())
    for key, value in new.items():
        if isinstance(value, Mapping) and isinstance(old.get(key), Mapping):
            patch[key] = patch_between(old[key], value)
        else:
            patch[key] = value
    return patch


def check_storable(value: object, path: tuple[object, ...] = ()) -> None:
    """Refuse what JSON parsers let through and PostgreSQL or a catalog would choke on."""
    if isinstance(value, str):
        if UNSTORABLE.search(value):
            raise _refusal(path, "Text cannot hold a NUL character or half a surrogate pair. Remove it.")
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise _refusal(path, "NaN and Infinity are not JSON numbers. Send null or text.")
    elif isinstance(value, dict | list):
        if len(path) >= settings.CATALOG_HUB_MAX_JSON_DEPTH:
            raise _refusal(path[:6], f"Nested deeper than the limit of {settings.CATALOG_HUB_MAX_JSON_DEPTH} levels.")
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(key, str) and UNSTORABLE.search(key):
                check_storable(key, path)
            if not isinstance(item, str) or UNSTORABLE.search(item):  # most are sound text, which needs no path
                check_storable(item, (*path, key))


def _refusal(path: tuple[object, ...], message: str) -> ValidationError:
    return ValidationError({field_path(*path): message})


def _single_line(text: str) -> str:
    if CONTROL_CHARACTERS.search(text):
        raise ValueError("Cannot hold line breaks or other control characters.")
    return text


def _normalized(text: object) -> object:
    """As Django does to an account's name, or a look-up would miss the account that it then collides with."""
    return unicodedata.normalize("NFKC", text) if isinstance(text, str) else text


def _email(text: str) -> str:
    try:
        validators.validate_email(text)
    except ValidationError:
        raise ValueError("Not an e-mail address.") from None
    return text


def _written_out(moment: object) -> object:
    """A bare number could be seconds or milliseconds, and "2026" would be read as one."""
    if isinstance(moment, datetime) or (isinstance(moment, str) and re.match(r"\d{4}-", moment)):
        return moment
    raise ValueError("Must be an ISO 8601 time, such as 2026-03-01T08:00:00Z.")


def _in_utc(moment: datetime) -> datetime:
    if not 1970 < moment.year < 9999:
        raise ValueError("The year must lie between 1971 and 9998.")
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)


def line(max_length: int) -> Any:
    return StringConstraints(strip_whitespace=True, min_length=1, max_length=max_length)


SingleLine = AfterValidator(_single_line)
Label = Annotated[str, line(200), SingleLine]
Email = Annotated[str, line(150), BeforeValidator(_normalized), AfterValidator(_email)]
Moment = Annotated[datetime, BeforeValidator(_written_out), AfterValidator(_in_utc)]
