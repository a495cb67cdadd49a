"""Provides model admins that check the member's role, and that write through the same services as the API."""

import copy
from collections.abc import Callable
from typing import Any, ClassVar

from django import forms
from django.contrib import messages
from django.contrib.admin import ShowFacets
from django.contrib.admin.exceptions import DisallowedModelAdminLookup
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import NON_FIELD_ERRORS, PermissionDenied, ValidationError
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST
from unfold.admin import ModelAdmin
from unfold.paginator import InfinitePaginator

from tenants.admin.fields import ask_for_secrets_again, is_secret
from tenants.admin.filters import why_refused
from tenants.admin.links import page_of
from tenants.admin.site import MenuItem, has_role
from tenants.admission import Busy
from tenants.inputs import UNSTORABLE, check_storable
from tenants.models import EVERYONE, Role

SUMMARY_ONLY: Any = [(None, {"fields": []})]  # These are the fieldsets of a page that has no form.


class RoleAdmin(ModelAdmin):
    """Grants access by the member's role. It is read-only unless the subclass sets `writers`.

    For a model in the public schema, the subclass's `get_queryset` must filter by organization.
    """

    readers: frozenset[Role] = EVERYONE
    writers: frozenset[Role] = frozenset()
    menu: MenuItem | None = None
    # Each key names a method that takes (request, object). It serves a POST to `<id>/<name>/` for the given roles.
    buttons: ClassVar[dict[str, frozenset[Role]]] = {}
    # This template is shown above the form, with the context that `summary` returns.
    summary_template: str | None = None
    change_form_template = "admin/parts/change_form.html"
    # Lists show no total, since counting gets slower as a table grows.
    paginator = InfinitePaginator
    show_full_result_count = False
    show_facets = ShowFacets.NEVER
    list_per_page = 50

    def allows(self, request: HttpRequest, roles: frozenset[Role]) -> bool:
        return has_role(request, roles)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.allows(request, self.readers)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.allows(request, self.readers)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.allows(request, self.writers)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.allows(request, self.writers)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.allows(request, self.writers)

    def summary(self, request: HttpRequest, instance: Any) -> dict[str, Any]:
        """Return the context for `summary_template`."""
        return {}

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], **kwargs: Any) -> HttpResponse:
        if self.summary_template and (instance := kwargs.get("obj")):
            context |= {"summary_template": self.summary_template, **self.summary(request, instance)}
        return super().render_change_form(request, context, **kwargs)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if any(UNSTORABLE.search(value) for _, values in request.GET.lists() for value in values):
            return HttpResponseBadRequest("A search or filter cannot hold a NUL character.")
        return super().changelist_view(request, extra_context)

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        """Name a filter that is refused. Django then drops them all, and would do so without a word."""
        try:
            return super().get_changelist_instance(request)
        except (IncorrectLookupParameters, DisallowedModelAdminLookup) as error:
            messages.error(request, f"No filter is applied. {why_refused(request, self.list_filter, error)}")
            raise IncorrectLookupParameters from error

    def _get_obj_does_not_exist_redirect(self, *args: Any) -> HttpResponse:
        """Answer 404 for an unknown id. Django would redirect to the home page, and has no public hook for this."""
        raise Http404

    def find(self, request: HttpRequest, object_id: object) -> Any:
        """Return the object with this id, or raise Http404."""
        if found := self.get_object(request, str(object_id)):
            return found
        raise Http404

    def get_urls(self) -> list[URLPattern]:
        prefix = f"{self.opts.app_label}_{self.opts.model_name}"
        buttons = [
            path(f"<str:object_id>/{name}/", self.admin_site.admin_view(self._button(name)), name=f"{prefix}_{name}")
            for name in self.buttons
        ]
        return [*buttons, *super().get_urls()]

    def _button(self, name: str) -> Callable[..., HttpResponse]:
        """Return the view for one of `buttons`. Unless the method returns a response, it redirects back."""

        @require_POST
        def press(request: HttpRequest, object_id: object) -> HttpResponse:
            target = self.find(request, object_id)
            try:
                check_storable(request.POST.dict())
                if response := getattr(self, name)(request, target):
                    return response
            except ValidationError as error:
                messages.error(request, " ".join(error.messages))
            except Busy as busy:
                messages.error(request, f"{busy} Try again in a moment.")
            back = request.headers.get("Referer", "")
            return redirect(back if url_has_allowed_host_and_scheme(back, request.get_host()) else page_of(target))

        def view(request: HttpRequest, object_id: object) -> HttpResponse:
            if not self.allows(request, self.buttons[name]):
                raise PermissionDenied
            return press(request, object_id)

        return view


class ServiceForm(forms.ModelForm):
    """Collects values and hands them to a service, which validates and stores them as it does for the API.

    The service is called twice. Django's admin shows only the errors that validation raises, and gives `save_model` no
    way to return to the form. But a service validates as it writes, since many of its rules need locks and stored rows.
    So validation is a dry run that is rolled back, and `save_model` makes the call that counts. A service must
    therefore leave any effect outside the database to `transaction.on_commit`.

    A field that the user did not change takes the value that is stored now, so that a page that was left open does not
    undo someone else's change.
    """

    trial: Any  # Once the form is valid, this is a copy of the instance as it would be saved.

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.add_fields()
        if not self.instance._state.adding:
            self.load(self.instance)
            for field in self.fields.values():
                field.show_hidden_initial = not (field.disabled or is_secret(field))

    def add_fields(self) -> None:
        """Add the fields that depend on the instance."""

    def load(self, instance: Any) -> None:
        """Set the initial values from a stored instance."""

    def apply(self, instance: Any) -> None:
        """Call the service with the data that the API would be sent."""
        raise NotImplementedError

    def field_for(self, path: str) -> str | None:
        """Return the name of the field that best matches an error's dotted path, if any does."""
        parts = path.split(".")
        names = ("__".join(parts[:length]) for length in range(len(parts), 0, -1))
        return next((name for name in names if name in self.fields), None)

    def _post_clean(self) -> None:
        """Validate through the service, in place of ModelForm's copying of values to the instance."""
        if not self.errors:
            self._refresh_untouched()
            self._dry_run()
        ask_for_secrets_again(self)

    def _refresh_untouched(self) -> None:
        for name, field in self.fields.items():
            if field.show_hidden_initial and name not in self.changed_data:
                self.cleaned_data[name] = field.to_python(field.prepare_value(self[name].initial))

    def _dry_run(self) -> None:
        """Call the service on a copy of the instance, roll it back, and add its errors to the form."""
        try:
            with transaction.atomic():
                check_storable(self.cleaned_data)
                self.trial = copy.deepcopy(self.instance)
                self.apply(self.trial)
                transaction.set_rollback(True)
        except ValidationError as error:
            by_path = error.message_dict if hasattr(error, "error_dict") else {NON_FIELD_ERRORS: error.messages}
            for path_, texts in by_path.items():
                field = self.field_for(path_)
                is_precise = path_ == NON_FIELD_ERRORS or path_.replace(".", "__") == field
                self.add_error(field, [text if is_precise else f"{path_}: {text}" for text in texts])


class ServiceAdmin(RoleAdmin):
    """Saves through a ServiceForm, and deletes through `remove`."""

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        """Return no fields to a member who may not edit, so that the page shows only the summary."""
        return super().get_fieldsets(request, obj) if self.allows(request, self.writers) else []

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        # The form declares all of its fields, so none is generated from the model.
        return super().get_form(request, obj, change, **{**kwargs, "fields": []})

    def save_model(self, request: HttpRequest, obj: Any, form: ServiceForm, change: bool) -> None:
        form.apply(obj)

    def remove(self, instance: Any) -> None:
        """Delete the instance by calling its service."""
        raise NotImplementedError

    def consequences(self, instance: Any) -> list[str]:
        """Return what the confirmation page says will be lost with the instance."""
        return []

    def get_deleted_objects(
        self, objs: Any, request: HttpRequest
    ) -> tuple[list[Any], dict[str, int], set[str], list[str]]:
        """Describe the deletion in words, since Django's own list would load every related row."""
        return [each for obj in objs for each in self.consequences(obj)], {}, set(), []

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        self.remove(obj)

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        try:
            return super().delete_view(request, object_id, extra_context)
        except ValidationError as error:
            messages.error(request, " ".join(error.messages))
            return redirect(page_of(self.find(request, object_id)))
