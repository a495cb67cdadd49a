"""What the middleware serves under `/o/<slug>/`."""

from django.urls import path
from django.utils.module_loading import autodiscover_modules

from tenants.admin.site import organization_site

autodiscover_modules("admin")

urlpatterns = [path("admin/", organization_site.urls)]
