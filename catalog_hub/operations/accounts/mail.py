"""Sends the queued invitations and password resets, and tries again for a while if the mail server fails."""

import logging
from datetime import timedelta
from functools import partial
from smtplib import SMTPRecipientsRefused
from typing import Any
from uuid import UUID

from django.contrib.auth.forms import PasswordResetForm
from django.core.mail import EmailMessage
from django.db import transaction
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.template.loader import render_to_string
from django.utils import timezone

from catalog_hub.operations.accounts import passwords
from integrations.sync.worker import wakeup
from tenants import invitations
from tenants.models import AccountMail, Membership

logger = logging.getLogger(__name__)

ROUTE = ("catalog_hub.operations.tasks.send_account_mail", "network")
RETRY_AFTER = timedelta(minutes=1)
GIVE_UP_AFTER = timedelta(hours=1)


@receiver(post_save, sender=AccountMail)
def wake_a_worker(instance: AccountMail, **_: Any) -> None:
    transaction.on_commit(partial(wakeup.sender.send, (*ROUTE, instance.id)), robust=True)


def due() -> list[UUID]:
    return list(AccountMail.objects.filter(due_at__lte=timezone.now()).values_list("id", flat=True))


def forget_old_requests() -> None:
    """Delete the requests for a reset that no longer count towards the limit. Most name a stranger's address."""
    old = AccountMail.objects.filter(created_at__lt=timezone.now() - passwords.REQUEST_WINDOW)
    old.filter(membership=None, due_at=None).delete()


def send(mail_id: UUID) -> None:
    now, row = timezone.now(), AccountMail.objects.filter(id=mail_id)
    is_ours = row.filter(due_at__lte=now).update(due_at=now + RETRY_AFTER)
    if not (is_ours and (mail := row.select_related("membership__organization").first())):
        return
    try:
        for message in _invitations(mail.membership) if mail.membership else _resets(mail.address):
            message.send()
    except (OSError, ValueError) as error:
        logger.error("The mail server failed: %s: %s", type(error).__name__, error)
        is_refused = isinstance(error, SMTPRecipientsRefused) and min(error.recipients.values())[0] >= 500
        row.update(
            error="The mail server refused the address." if is_refused else "The mail server did not take it.",
            due_at=None if is_refused or now - mail.created_at > GIVE_UP_AFTER else now + RETRY_AFTER,
        )
    else:
        row.update(due_at=None, sent_at=timezone.now(), error="")


def _invitations(membership: Membership) -> list[EmailMessage]:
    if (url := invitations.url_of(membership)) is None:
        return []
    context = {"membership": membership, "url": url, "expires_at": invitations.expiry_of(membership)}
    body = render_to_string("mail/invitation.txt", context)
    subject = " ".join(f"Join {membership.organization} on Catalog Hub".split())
    return [EmailMessage(subject, body, to=[membership.user.email])]


def _resets(address: str) -> list[EmailMessage]:
    messages = []
    for user in filter(passwords.may_reset, PasswordResetForm().get_users(address)):
        context = {"account": user, "url": passwords.link_for(user), "hours": passwords.link_lifetime_hours()}
        body = render_to_string("mail/password_reset.txt", context)
        messages.append(EmailMessage("Reset your Catalog Hub password", body, to=[user.email]))
    return messages
