"""Configures how the two admin sites look."""

from django.templatetags.static import static

FORMAT_MODULE_PATH = "catalog_hub.settings.formats"

UNFOLD = {
    "SITE_TITLE": "Catalog Hub",
    "SITE_HEADER": "Catalog Hub",
    "SITE_SYMBOL": "verified",
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": lambda request: static("catalog_hub/icon.svg")}],
    "SITE_URL": None,
    "SITE_DROPDOWN": "catalog_hub.admin.navigation.places",
    "SITE_SUBHEADER": "Platform administration",
    "SIDEBAR": {"navigation": "catalog_hub.admin.navigation.platform_sidebar"},
    "SHOW_HISTORY": False,
    "SHOW_VIEW_ON_SITE": False,
    "STYLES": [
        lambda request: static("catalog_hub/admin.css"),
        lambda request: static("catalog_hub/accessibility.css"),
    ],
    "SCRIPTS": [lambda request: static("catalog_hub/keyboard.js")],
    "COLORS": {
        "primary": {
            "50": "#eff6ff", "100": "#dbeafe", "200": "#bfdbfe", "300": "#93c5fd", "400": "#60a5fa", "500": "#3b82f6",
            "600": "#2563eb", "700": "#1d4ed8", "800": "#1e40af", "900": "#1e3a8a", "950": "#172554",
        },
        "font": {"subtle-light": "#616978"},  # Unfold's own has a contrast below 4.5:1 on its gray panels.
    },
}  # fmt: skip

UNFOLD_ORGANIZATION = UNFOLD | {
    "SITE_SUBHEADER": "catalog_hub.admin.navigation.organization_name",
    "ENVIRONMENT": "catalog_hub.admin.navigation.organization_badge",
    "SIDEBAR": {"navigation": "catalog_hub.admin.navigation.sidebar"},
}
