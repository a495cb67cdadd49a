"""Configures passwords, the throttle on signing in, and single sign-on."""

from datetime import timedelta

from catalog_hub.settings.core import env

LOGIN_URL = "/admin/login/"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = LOGIN_URL
PASSWORD_RESET_TIMEOUT = int(timedelta(hours=24).total_seconds())
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "catalog_hub.operations.oidc.backend.VerifiedEmailBackend",
    "django.contrib.auth.backends.ModelBackend",
]

# A lock-out applies to an account and an address together. By address alone, one person could lock out an office;
# by account alone, a stranger could lock out anyone.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = env.CATALOG_HUB_SIGN_IN_ATTEMPTS
AXES_COOLOFF_TIME = timedelta(minutes=env.CATALOG_HUB_SIGN_IN_LOCK_MINUTES)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_CLIENT_IP_CALLABLE = "catalog_hub.admin.sign_in.client_address"
AXES_LOCKOUT_CALLABLE = "catalog_hub.admin.sign_in.locked_out"
# The name may be a password that was typed in the wrong box, and the next page may be an invitation link.
AXES_SENSITIVE_PARAMETERS = ["username", "next"]
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = AXES_VERBOSE = False

CATALOG_HUB_OIDC_ISSUER = env.CATALOG_HUB_OIDC_ISSUER
CATALOG_HUB_OIDC_TRUST_EMAILS = env.CATALOG_HUB_OIDC_TRUST_EMAILS
OIDC_RP_CLIENT_ID = env.CATALOG_HUB_OIDC_CLIENT_ID
OIDC_RP_CLIENT_SECRET = env.CATALOG_HUB_OIDC_CLIENT_SECRET
OIDC_TIMEOUT = env.CATALOG_HUB_OIDC_TIMEOUT_SECONDS
OIDC_USE_PKCE = True
