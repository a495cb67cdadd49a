"""Makes password reset links, and does what must follow when a password is replaced without the old one.

A link goes only to the account's own address or to the operator. An organization's admins never get one, since the
account may belong to other organizations too.
"""

import logging
from datetime import timedelta

from axes.utils import reset as forget_failed_sign_ins
from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.utils import timezone
from django.utils.encoding import force_bytes
from django.utils.http import urlsafe_base64_encode

from catalog_hub.operations.audit.recording import record_for_account
from tenants import locks, members
from tenants.actors import current_actor
from tenants.inputs import Conflict
from tenants.models import AccountMail

logger = logging.getLogger(__name__)

# Anyone can ask for a reset, so this keeps a stranger from flooding an address.
MAX_REQUESTS, REQUEST_WINDOW = 5, timedelta(hours=1)


def may_reset(user: User) -> bool:
    """Say whether a link may set this account's password. One that has none, as with single sign-on, gains none."""
    return user.is_active and user.has_usable_password()


def link_for(user: User) -> str:
    """Return a link that works until it expires, the password changes or the account signs in."""
    account, token = urlsafe_base64_encode(force_bytes(user.pk)), default_token_generator.make_token(user)
    return f"{settings.CATALOG_HUB_PUBLIC_URL}/reset/{account}/{token}/"


def link_lifetime_hours() -> int:
    return settings.PASSWORD_RESET_TIMEOUT // 3600


@transaction.atomic
def request_link(address: str) -> None:
    """Queue a reset e-mail. Only its sender looks for the account, so that no timing tells if there is one."""
    address = address.lower()
    locks.lock(locks.Purpose.RESET_REQUESTS, 0)
    recent = AccountMail.objects.filter(membership=None, created_at__gt=timezone.now() - REQUEST_WINDOW)
    if recent.filter(address=address).count() < MAX_REQUESTS:
        AccountMail.objects.create(address=address)


def link_for_the_operator(user: User) -> str:
    if not may_reset(user):
        raise Conflict("Only an active account that has a password can have it reset.")
    _audit(user, "reset link made")
    return link_for(user)


def after_replacing(user: User) -> None:
    """End the account's lock-outs, trust it from now on, and audit the change. Django has ended its sessions."""
    forget_failed_sign_ins(username=user.username)
    members.mark_verified(user)
    _audit(user, "reset" if user.has_usable_password() else "removed")


def _audit(user: User, what: str) -> None:
    record_for_account(user, {"password": what})
    # An operator may belong to no organization, and so to no audit log.
    logger.info("Password of %s: %s by %s.", user.username, what, current_actor().name)
