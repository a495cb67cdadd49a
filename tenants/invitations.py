"""Makes, opens and cancels the links through which people join an organization.

A pending member has one working link at a time. Whoever invites can open it too, so an account whose password was
chosen through a link, or still can be, may not belong to the owner of its address.
"""

from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.core import signing
from django.db import transaction
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from tenants.ids import as_id
from tenants.inputs import Conflict
from tenants.models import AccountMail, Membership, Organization, UnverifiedAccount

LIFETIME = timedelta(days=7)


def url_of(membership: Membership) -> str | None:
    """Return the link that works now, or None if the member has joined."""
    return None if membership.accepted_at else f"{settings.CATALOG_HUB_PUBLIC_URL}/invitations/{_code_of(membership)}/"


def expiry_of(membership: Membership) -> datetime | None:
    """Return when the next link takes the place of the present one, or None if the member has joined."""
    if membership.accepted_at:
        return None
    lapsed = max((timezone.now() - membership.invited_at) // LIFETIME, 0)  # Another host's clock may be ahead.
    return membership.invited_at + (lapsed + 1) * LIFETIME


def _code_of(membership: Membership) -> str:
    return signing.Signer(salt=f"invitation until {expiry_of(membership)}").sign(membership.id.hex)


def find(code: str) -> Membership | None:
    """Lock and return the membership that a code invites to. Return None if it is wrong, replaced or used."""
    pending = Membership.objects.filter(accepted_at=None).select_related("user", "organization")
    locked = pending.select_for_update(of=["self", "user"], no_key=True)
    membership = locked.filter(id__in=filter(None, [as_id(code.partition(":")[0])])).first()
    return membership if membership and constant_time_compare(code, _code_of(membership)) else None


def accept(membership: Membership, *, chose_password: bool = False) -> None:
    if chose_password:
        UnverifiedAccount.objects.get_or_create(user=membership.user)
    membership.accepted_at = timezone.now()
    membership.save(update_fields=["accepted_at"])


@transaction.atomic
def renew(membership: Membership) -> None:
    """Give the member a new link, which cancels the old one."""
    membership.invited_at = timezone.now()
    if not Membership.objects.filter(id=membership.id, accepted_at=None).update(invited_at=membership.invited_at):
        raise Conflict("This member has joined already, and needs no link.")
    queue_mail(membership)


def renew_all(organization: Organization) -> None:
    """Replace every link of the organization, since someone who could read them all has lost that right."""
    pending, now = organization.memberships.filter(accepted_at=None), timezone.now()
    pending.update(invited_at=now)
    # Those who hold an e-mail with a link that would still have worked get the new one.
    AccountMail.objects.filter(membership__in=pending, sent_at__gt=now - LIFETIME).update(
        created_at=now, due_at=now, sent_at=None
    )


def queue_mail(membership: Membership) -> None:
    """Have a pending member's link sent to their address, if the hub has a mail server."""
    if settings.EMAIL_HOST and not membership.accepted_at:
        AccountMail.objects.filter(membership=membership).delete()
        AccountMail.objects.create(address=membership.user.email, membership=membership)


def mail_of(membership: Membership) -> AccountMail | None:
    """Return the e-mail that has the member's present link, or that is to have it."""
    if (expires_at := expiry_of(membership)) is None:
        return None
    return AccountMail.objects.filter(membership=membership).exclude(sent_at__lt=expires_at - LIFETIME).first()


def link_sets_password(user: User) -> bool:
    """Say whether a link may choose this account's password, which it may only while the account opens nothing else.

    With single sign-on, which can verify people, no link sets a password.
    """
    if settings.CATALOG_HUB_OIDC_ISSUER or not user.is_active or not is_unclaimed(user):
        return False
    return not (user.is_superuser or user.memberships.filter(accepted_at__isnull=False).exists())


def is_unclaimed(user: User) -> bool:
    return not user.has_usable_password() and user.last_login is None


def is_verified(user: User) -> bool:
    """Say whether the account may be given access without a link: no inviter holds it, and none can take it."""
    if is_unclaimed(user):
        return bool(settings.CATALOG_HUB_OIDC_ISSUER)
    return not UnverifiedAccount.objects.filter(user=user).exists()
