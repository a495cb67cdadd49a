"""Routes every request that is not under `/o/<slug>/`: the API, signing in and the operator's admin."""

from django.contrib.auth.views import LogoutView
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.renderers import OpenApiJsonRenderer2
from drf_spectacular.views import SpectacularAPIView

from catalog_hub import api_reference
from catalog_hub.admin import password_reset, sign_in
from catalog_hub.admin.platform import platform_site
from catalog_hub.errors import server_error
from tenants.api.access import MeView
from tenants.body_limits import bad_request
from tenants.openlineage.api import OpenLineageViewSet

ORGANIZATION = "api/v1/organizations/<uuid:organization_id>/"


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"detail": "No such route. /api/v1/docs lists them."}, status=404)


urlpatterns = [
    path(ORGANIZATION, include("tenants.quality.urls")),
    path(ORGANIZATION, include("tenants.lineage.api")),
    path(ORGANIZATION, include("tenants.api.urls")),
    path(ORGANIZATION, include("integrations.api.urls")),
    path(ORGANIZATION, include("integrations.api.config_import")),
    path(ORGANIZATION, include("integrations.gate.urls")),
    path("", include("catalog_hub.downloads")),
    re_path(r"^api/v1/me/?$", MeView.as_view()),
    re_path(r"^api/v1/lineage/?$", OpenLineageViewSet.as_view({"post": "create"})),
    re_path(r"^api/v1/schema/?$", SpectacularAPIView.as_view(renderer_classes=[OpenApiJsonRenderer2]), name="schema"),
    re_path(r"^api/v1/docs/?$", api_reference.reference),
    path("", include("catalog_hub.operations.urls")),
    path("", sign_in.home),
    path("invitations/<str:code>/", sign_in.invitation),
    path("admin/login/", sign_in.SignIn.as_view()),
    path("admin/logout/", LogoutView.as_view()),  # The platform's own would sign out only operators.
    path("", include(password_reset)),
    path("admin/", platform_site.urls),
    re_path(r"^api/", no_such_route),
]
handler400 = bad_request
handler500 = server_error
