"""Creates, finds and revokes API tokens.

Only a token's hash is stored. A token is random enough that a fast hash is safe.
"""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta
from typing import Annotated, Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from pydantic import Field

from tenants import invitations
from tenants.actors import current_actor
from tenants.assets.datasources import Datasources, Env
from tenants.inputs import Input, Label, Moment, at_most, patched
from tenants.models import ApiToken, Role

LAST_USED_PRECISION = timedelta(minutes=1)


class TokenInput(Input):
    name: Label
    role: Role
    expires_at: Moment | None = None
    envs: Annotated[list[Env], at_most(100)] = Field([], description="It may write only to these. Empty means all.")
    datasources: Annotated[list[Label], at_most(1000)] = Field([], description="Likewise. Names or ids.")
    name_prefixes: Annotated[list[Label], at_most(1000)] = Field(
        [], description="Likewise. They are compared with an asset's full name, ignoring case."
    )


@transaction.atomic
def save_token(token: ApiToken, changes: object) -> str | None:
    """Validate and store the changes. Return the token's text if it is new, since nothing can show it again."""
    is_new = token._state.adding
    if not is_new:  # A stale copy could undo limits that were set meanwhile.
        token.refresh_from_db(from_queryset=ApiToken.objects.select_for_update())
    current = {} if is_new else as_input(token)
    given = patched(TokenInput, current, changes)
    if given.expires_at and given.expires_at != current.get("expires_at") and given.expires_at <= timezone.now():
        raise ValidationError({"expires_at": "Must lie in the future. To revoke a token, delete it."})
    if given.role != Role.SUPER_ADMIN or given.envs or given.datasources or given.name_prefixes:
        _cancel_links_read_with(token)
    token.name, token.role, token.expires_at = given.name, given.role, given.expires_at
    token.envs, token.name_prefixes = sorted(set(given.envs)), sorted(set(given.name_prefixes))
    token.datasource_ids = _datasource_ids(given.datasources, token.datasource_ids) if given.datasources else []
    text = None
    if is_new:
        text = f"chub_{secrets.token_urlsafe(32)}"
        token.prefix, token.digest = text[:12], _digest(text)
        token.created_by = current_actor().name
    token.save(force_update=not is_new)
    return text


def as_input(token: ApiToken) -> dict[str, Any]:
    stored = {name: getattr(token, name) for name in TokenInput.model_fields.keys() - {"datasources"}}
    return stored | {"datasources": [str(id) for id in token.datasource_ids]}


def _datasource_ids(names_or_ids: Iterable[str], stored: Iterable[UUID]) -> list[UUID]:
    """Return the ids of these datasources. One that the token has already may have been deleted since."""
    datasources, kept = Datasources(), {str(id): id for id in stored}
    return sorted({kept.get(each) or datasources.get(each, "datasources").id for each in names_or_ids})


def datasource_names(token: ApiToken, datasources: Datasources) -> list[str]:
    """Return the names of the datasources that the token is kept to, and the id of each that has been deleted."""
    return sorted(str(datasources.by_id.get(id, id)) for id in token.datasource_ids)


@transaction.atomic
def revoke_token(token: ApiToken) -> None:
    _cancel_links_read_with(token)
    token.delete()


def _cancel_links_read_with(token: ApiToken) -> None:
    if token.role == Role.SUPER_ADMIN and token.last_used_at and not token.is_limited:
        invitations.renew_all(token.organization)


def find_token(text: str) -> ApiToken | None:
    """Return the token with this text unless it has expired, and record that it was used."""
    now = timezone.now()
    try:
        token = ApiToken.objects.select_related("organization").get(digest=_digest(text))
    except ApiToken.DoesNotExist:
        return None
    if token.expires_at and token.expires_at <= now:
        return None
    if not token.last_used_at or now - token.last_used_at > LAST_USED_PRECISION:
        ApiToken.objects.filter(id=token.id).update(last_used_at=now)
    return token


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
