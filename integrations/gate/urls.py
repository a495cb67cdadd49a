from integrations.gate.api import CheckViewSet
from tenants.api.routing import Router

router = Router()
router.register("catalog-checks", CheckViewSet, "check")
urlpatterns = router.urls
