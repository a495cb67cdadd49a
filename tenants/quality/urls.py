from tenants.api.routing import UUID_PATTERN, Router
from tenants.quality.api import ProfileViewSet, ResultViewSet, ValidationViewSet

router = Router()
router.register("validation-results", ResultViewSet, "result")
router.register("profile-runs", ProfileViewSet, "profile")
router.register(f"assets/(?P<asset_id>{UUID_PATTERN})/validations", ValidationViewSet, "validation")
urlpatterns = router.urls
