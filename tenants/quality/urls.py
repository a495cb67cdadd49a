"""Routes the API's results, profiles, standings, events and waivers."""

from django.urls import re_path

from tenants.api.routing import UUID_PATTERN, Router
from tenants.assets.api import FindViewSet
from tenants.quality.api import EventViewSet, ProfileViewSet, ResultViewSet, RetirementViewSet, ValidationViewSet
from tenants.quality.importing.api import ImportViewSet
from tenants.quality.waiver_api import WaiverViewSet

router = Router()
router.register("validation-results/import", ImportViewSet, "result-import")
router.register("validation-results", ResultViewSet, "result")
router.register("waivers", WaiverViewSet, "waiver")
router.register("profile-runs", ProfileViewSet, "profile")
router.register(f"assets/(?P<asset_id>{UUID_PATTERN})/validations", ValidationViewSet, "validation")
router.register(f"assets/(?P<asset_id>{UUID_PATTERN})/events", EventViewSet, "event")
router.register(f"assets/(?P<asset_id>{UUID_PATTERN})/retirements", RetirementViewSet, "retirement")
urlpatterns = [re_path(r"^assets/find/?$", FindViewSet.as_view({"get": "find"})), *router.urls]
