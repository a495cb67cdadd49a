"""Envelope encryption: the master key wraps each organization's data keys, and those seal its secrets."""

import os
from base64 import urlsafe_b64decode, urlsafe_b64encode

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.conf import settings

from tenants.models import Organization

NONCE_BYTES = 12


class CannotUnseal(Exception):
    pass


def add_data_key(organization: Organization) -> None:
    """The new key seals from now on; the older ones still open what they sealed. The caller saves."""
    version = str(max(map(int, organization.data_keys), default=0) + 1)
    key = AESGCM.generate_key(bit_length=256)
    organization.data_keys[version] = _encrypt(_master_key(), key, f"{organization.id}/key/{version}")


def seal(organization: Organization, place: str, secret: str) -> str:
    """`place` names the row and the field, so a ciphertext that is copied elsewhere does not open."""
    version = max(organization.data_keys, key=int)
    return f"v{version}." + _encrypt(_data_key(organization, version), secret.encode(), f"{organization.id}/{place}")


def unseal(organization: Organization, place: str, sealed: str) -> str:
    version, _, body = sealed.removeprefix("v").partition(".")
    key = _data_key(organization, version)
    try:
        return _decrypt(key, body, f"{organization.id}/{place}").decode()
    except (InvalidTag, ValueError):
        raise CannotUnseal("A stored secret is damaged or belongs elsewhere. Enter it again.") from None


def _master_key() -> bytes:
    return HKDF(SHA256(), length=32, salt=None, info=b"catalog-hub master key").derive(
        settings.CATALOG_HUB_MASTER_KEY.encode()
    )


def _data_key(organization: Organization, version: str) -> bytes:
    try:
        return _decrypt(_master_key(), organization.data_keys[version], f"{organization.id}/key/{version}")
    except (InvalidTag, KeyError):
        raise CannotUnseal(
            f"The data key of {organization.slug} does not open. "
            "Set CATALOG_HUB_MASTER_KEY to the key that this database was made with."
        ) from None


def _encrypt(key: bytes, plain: bytes, context: str) -> str:
    nonce = os.urandom(NONCE_BYTES)
    return urlsafe_b64encode(nonce + AESGCM(key).encrypt(nonce, plain, context.encode())).decode()


def _decrypt(key: bytes, body: str, context: str) -> bytes:
    raw = urlsafe_b64decode(body)
    return AESGCM(key).decrypt(raw[:NONCE_BYTES], raw[NONCE_BYTES:], context.encode())
