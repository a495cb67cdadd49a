"""Defines organizations, their members and their API tokens, which live in the public schema."""

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone
from django_tenants.models import TenantMixin

from tenants.ids import new_id


class Role(models.TextChoices):
    SUPER_ADMIN = "super_admin"
    TECHNICAL_ADMIN = "technical_admin"
    REPORTER = "reporter"
    VIEWER = "viewer"


SUPER_ADMINS = frozenset({Role.SUPER_ADMIN})
ADMINS = SUPER_ADMINS | {Role.TECHNICAL_ADMIN}
REPORTERS = ADMINS | {Role.REPORTER}
EVERYONE = REPORTERS | {Role.VIEWER}


class Organization(TenantMixin, models.Model):
    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    name = models.CharField(max_length=200)
    slug = models.SlugField(unique=True, editable=False)
    data_keys = models.JSONField(default=dict, editable=False, help_text="By version, wrapped by the master key.")
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    def __str__(self) -> str:
        return self.name

    @property
    def admin_path(self) -> str:
        return f"/o/{self.slug}/admin/"

    def admin_url(self, page: str = "") -> str:
        return f"{settings.CATALOG_HUB_PUBLIC_URL}{self.admin_path}{page}"


class Membership(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=20, choices=Role)
    accepted_at = models.DateTimeField(null=True, editable=False, help_text="Until then it grants nothing.")
    invited_at = models.DateTimeField(default=timezone.now, editable=False, help_text="Changing it cancels the link.")
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        verbose_name = "member"
        constraints = [models.UniqueConstraint(fields=["organization", "user"], name="one_membership_each")]

    def __str__(self) -> str:
        return self.user.email


class UnverifiedAccount(models.Model):
    """Marks an account whose password was chosen through an invitation link.

    Whoever sent the invitation could have opened that link too, so the account may not belong to its address's owner.
    """

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="+")

    def __str__(self) -> str:
        return self.user.email


class ApiToken(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=200)
    role = models.CharField(max_length=20, choices=Role)
    prefix = models.CharField(max_length=12, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    envs = ArrayField(models.TextField(), default=list, blank=True)
    # Ids follow a rename. A deleted datasource's id stays, since an empty list would allow all datasources.
    datasource_ids = ArrayField(models.UUIDField(), default=list, blank=True)
    name_prefixes = ArrayField(models.TextField(), default=list, blank=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    created_by = models.TextField(blank=True, editable=False)
    last_used_at = models.DateTimeField(null=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    # DRF takes the token for the request's user, and asks it this.
    is_authenticated = True
    # This is not a column. The admin keeps a new token's text here for the one page that shows it.
    text: str | None = None

    class Meta:
        verbose_name = "API token"

    def __str__(self) -> str:
        return self.name

    @property
    def is_limited(self) -> bool:
        return bool(self.envs or self.datasource_ids or self.name_prefixes)


class AccountMail(models.Model):
    """An invitation or a password reset to send by e-mail. Its link is made as it is sent, and is never stored."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    address = models.TextField(db_index=True)
    membership = models.OneToOneField(
        Membership, models.CASCADE, null=True, related_name="+", help_text="Empty for a password reset."
    )
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True, help_text="Empty once it is over.")
    sent_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.address


class Submission(models.Model):
    """Remembers a form that showed a secret once, so that sending it again shows the same and makes nothing new."""

    digest = models.CharField(primary_key=True, max_length=64)
    encrypted_outcome = models.BinaryField(help_text="Its key is derived from the form, which only the browser has.")

    def __str__(self) -> str:
        return self.digest


class DueReview(models.Model):
    """When an asset's standing may next change with no new result, as a pass expires or a waiver ends.

    It lies in the public schema, so that one query finds what is due in all organizations. A row may be early.
    """

    id = models.UUIDField(primary_key=True, help_text="The asset's.")
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="+", db_index=False)
    due_at = models.DateTimeField(db_index=True)

    class Meta:
        indexes = [models.Index(fields=["organization", "due_at"], name="review_by_organization")]

    def __str__(self) -> str:
        return f"{self.id}, {self.due_at:%Y-%m-%d %H:%M} UTC"
