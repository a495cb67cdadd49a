"""Adds, changes and removes members, and changes what their accounts may do. Every page and route comes through here.

One account serves every organization that its owner belongs to. Adding a member yields a link, and the membership
counts only once the account has opened it. So holding an account gives no way into another organization.
"""

from typing import Literal

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from tenants import invitations
from tenants.inputs import Conflict, Email, Input, patched
from tenants.models import Membership, Organization, Role, UnverifiedAccount


class MemberInput(Input):
    email: Email
    role: Role


def account_for(email: str) -> User:
    """Return the account with this address, or create one that has no password."""
    email = email.lower()
    return User.objects.filter(username=email).first() or User.objects.create_user(email, email)


def state_of(membership: Membership) -> Literal["invited", "active", "deactivated"]:
    """Return the member's state. Until they have joined, their account is no business of the organization's."""
    if membership.accepted_at is None:
        return "invited"
    return "active" if membership.user.is_active else "deactivated"


@transaction.atomic
def save_member(membership: Membership, changes: object) -> None:
    _lock(membership)
    is_new = membership._state.adding
    given = patched(MemberInput, {} if is_new else {"email": membership.user.email, "role": membership.role}, changes)
    if is_new:
        membership.user = account_for(given.email)
        _require_no_member(membership)
    elif given.email.lower() != membership.user.email:
        raise Conflict({"email": "A member's address cannot change. Remove them, and add the new address."})
    elif given.role != Role.SUPER_ADMIN:
        _step_down(membership)
    membership.role = given.role
    membership.save()
    if is_new:
        invitations.queue_mail(membership)


@transaction.atomic
def admit(membership: Membership) -> None:
    """Add a member on the operator's word. They need no link, unless an inviter may hold or take their account."""
    _lock(membership)
    _require_no_member(membership)
    user = User.objects.select_for_update(no_key=True).get(id=membership.user_id)
    membership.accepted_at = timezone.now() if invitations.is_verified(user) else None
    membership.save()
    invitations.queue_mail(membership)


@transaction.atomic
def remove_member(membership: Membership) -> None:
    _lock(membership)
    _step_down(membership)
    membership.delete()


@transaction.atomic
def save_account(user: User, *, is_active: bool, is_operator: bool) -> None:
    """Activate or deactivate an account, and give or take the operator's rights."""
    organizations = Organization.objects.filter(memberships__user=user).order_by("id")
    list(organizations.select_for_update(of=["self"], no_key=True))
    if not (is_active and is_operator):
        require_another_operator(user)
    user.refresh_from_db(from_queryset=User.objects.select_for_update(no_key=True))
    if is_operator and not user.is_superuser and not invitations.is_verified(user):
        reason = "Whoever invited this account may hold it. Set its password first, and give that to its owner."
        raise Conflict({"is_superuser": reason})
    if not is_active:
        for membership in _super_admins().filter(user=user).select_related("organization"):
            _step_down(membership, "is_active")
    user.is_active, user.is_superuser = is_active, is_operator
    user.save(update_fields=["is_active", "is_superuser"])


def require_another_operator(user: User) -> None:
    """Lock the operators, and raise Conflict if this is one of them and no other could sign in."""
    operators = list(
        User.objects.filter(is_superuser=True, is_active=True).order_by("id").select_for_update(no_key=True)
    )
    if user in operators and not any(_can_sign_in(other) for other in operators if other != user):
        raise Conflict("This is the last operator who can sign in. Make someone else one first.")


def _can_sign_in(user: User) -> bool:
    return user.has_usable_password() or bool(settings.CATALOG_HUB_OIDC_ISSUER and user.last_login)


def mark_verified(user: User) -> None:
    """Record that the operator or the address's owner has replaced the password, which signs out any inviter."""
    UnverifiedAccount.objects.filter(user=user).delete()


def _lock(membership: Membership) -> None:
    """Lock the organization's members, and read this one again, since they may have joined or left meanwhile."""
    Organization.objects.select_for_update(no_key=True).get(id=membership.organization_id)
    if not membership._state.adding:
        try:
            membership.refresh_from_db(from_queryset=Membership.objects.select_for_update())
        except Membership.DoesNotExist:
            raise Conflict("This member has just been removed.") from None


def _require_no_member(membership: Membership) -> None:
    if membership.organization.memberships.filter(user=membership.user).exists():
        raise Conflict({"email": "This person is a member already."})


def _super_admins() -> QuerySet[Membership]:
    return Membership.objects.filter(role=Role.SUPER_ADMIN, accepted_at__isnull=False, user__is_active=True)


def refuse_if_last_super_admin(membership: Membership, field: str = "role") -> None:
    organization = membership.organization
    if list(_super_admins().filter(organization=organization)) == [membership]:
        raise Conflict({field: f"This is the last super admin of {organization}. Make someone else one first."})


def _step_down(membership: Membership, field: str = "role") -> None:
    """If the member is a super admin, cancel the links that they could read. Raise Conflict if they are the last."""
    refuse_if_last_super_admin(membership, field)
    if _super_admins().filter(id=membership.id).exists():
        invitations.renew_all(membership.organization)
