"""Tells people that their session has ended, where they would otherwise meet the sign-in page without a word."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import SESSION_KEY
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from tenants.middleware import ADMIN_PATH, Handler

STOP_POLLING = 286  # htmx shows a reply with this status, and asks no more.


def explain_ended_session(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        location = response.get("Location", "")
        if not location.startswith(f"{settings.LOGIN_URL}?next=") or request.user.is_authenticated:
            return response
        # A script would follow the redirect, and look for its result in the sign-in page.
        if (is_htmx := "HX-Request" in request.headers) or request.headers.get("X-Requested-With") == "fetch":
            context = {"sign_in_url": location, "was_sending": request.method == "POST"}
            return render(request, "admin/session_ended.html", context, status=STOP_POLLING if is_htmx else 401)
        if request.method == "POST":
            messages.warning(request, "Your session has ended, so nothing was saved. Sign in, and send it again.")
        elif _was_signed_in(request):
            messages.warning(request, "Your session has ended. Sign in again.")
        return response

    return middleware


def _was_signed_in(request: HttpRequest) -> bool:
    """Say whether the browser has a session that no longer counts, or comes from a page that needs one."""
    session = request.session
    is_void = SESSION_KEY in session or (settings.SESSION_COOKIE_NAME in request.COOKIES and session.is_empty())
    referrer = request.headers.get("Referer", "").removeprefix(f"{request.scheme}://{request.get_host()}")
    return is_void or bool(ADMIN_PATH.match(referrer))
