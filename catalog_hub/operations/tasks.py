"""Defines the Celery tasks that send alerts, notifications and account e-mails, and apply retention."""

from uuid import UUID

from celery import shared_task

from catalog_hub.operations import retention
from catalog_hub.operations.accounts import mail
from catalog_hub.operations.alerts import sending, watching
from catalog_hub.operations.notifications import gathering

EXPIRES_SECONDS = 30  # The next round finds whatever was not done.


@shared_task
def watch_integrations() -> None:
    """Start a task for each integration, organization and channel that is due, so that none can delay another."""
    for integration_id in watching.integrations_to_review():
        review_integration.apply_async((str(integration_id),), expires=EXPIRES_SECONDS)
    for organization_id in gathering.organizations_due():
        gather_notifications.apply_async((str(organization_id),), expires=EXPIRES_SECONDS)
    for channel_id in sending.channels_with_notices_due():
        send_notices.apply_async((str(channel_id),), expires=EXPIRES_SECONDS)


@shared_task
def review_integration(integration_id: str) -> None:
    if channel := watching.review(UUID(integration_id)):
        sending.send_due(channel.id)


@shared_task
def gather_notifications(organization_id: str) -> None:
    for channel_id in gathering.gather(UUID(organization_id)):
        send_notices.apply_async((str(channel_id),), expires=EXPIRES_SECONDS)


@shared_task
def send_notices(channel_id: str) -> None:
    sending.send_due(UUID(channel_id))


@shared_task
def sweep_account_mail() -> None:
    mail.forget_old_requests()
    for mail_id in mail.due():
        send_account_mail.apply_async((str(mail_id),), expires=EXPIRES_SECONDS)


@shared_task
def send_account_mail(mail_id: str) -> None:
    mail.send(UUID(mail_id))


@shared_task
def apply_retention() -> None:
    retention.remove_expired()
