"""Passwords, their throttle, and single sign-on."""

from datetime import timedelta

from catalog_hub.settings import env

LOGIN_URL = "/admin/login/"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = LOGIN_URL
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "catalog_hub.operations.oidc.backend.VerifiedEmailBackend",
    "django.contrib.auth.backends.ModelBackend",
]

# By both together: by address alone one person locks out an office, and by account alone a stranger locks out anyone.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = env.number("CATALOG_HUB_SIGN_IN_ATTEMPTS", 5, least=1)
AXES_COOLOFF_TIME = timedelta(minutes=env.number("CATALOG_HUB_SIGN_IN_LOCK_MINUTES", 15, least=1))
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_CLIENT_IP_CALLABLE = "catalog_hub.admin.sign_in.client_address"
AXES_LOCKOUT_CALLABLE = "catalog_hub.admin.sign_in.locked_out"
AXES_SENSITIVE_PARAMETERS = ["username"]  # it may be a password in the wrong box; the address is logged
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = AXES_VERBOSE = False

CATALOG_HUB_OIDC_ISSUER = env.url("CATALOG_HUB_OIDC_ISSUER")
_read_client = env.required if CATALOG_HUB_OIDC_ISSUER else env.text
OIDC_RP_CLIENT_ID = _read_client("CATALOG_HUB_OIDC_CLIENT_ID")
OIDC_RP_CLIENT_SECRET = _read_client("CATALOG_HUB_OIDC_CLIENT_SECRET")
OIDC_TIMEOUT = env.number("CATALOG_HUB_OIDC_TIMEOUT_SECONDS", 10, least=1)
OIDC_USE_PKCE = True
