"""Defines the Celery task that acts on API tokens that have expired."""

from celery import shared_task
from django.db.models import Exists, OuterRef
from django.utils import timezone

from tenants import invitations
from tenants.models import ApiToken, Membership, Role


@shared_task
def cancel_links_of_expired_tokens() -> None:
    """Replace the invitation links that a super admin's token could read until it expired, as revoking it would."""
    older_links = Membership.objects.filter(
        organization=OuterRef("organization"), accepted_at=None, invited_at__lt=OuterRef("expires_at")
    )
    expired = ApiToken.objects.filter(role=Role.SUPER_ADMIN, last_used_at__isnull=False, expires_at__lte=timezone.now())
    tokens = expired.filter(Exists(older_links)).select_related("organization")
    for organization in {token.organization for token in tokens}:
        invitations.renew_all(organization)
