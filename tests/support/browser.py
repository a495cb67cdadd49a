"""Headless Chromium, from the system's own package."""

import os
import shutil
from contextlib import contextmanager
from unittest import mock

import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


class Browser:
    @classmethod
    @contextmanager
    def launch(cls):
        from playwright.sync_api import sync_playwright

        program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
        if not program:
            pytest.skip("Install Chromium to run the browser tests.")
        # Playwright keeps an event loop in this thread, which Django would take for async code.
        with mock.patch.dict(os.environ, DJANGO_ALLOW_ASYNC_UNSAFE="1"), sync_playwright() as playwright:
            chromium = playwright.chromium.launch(executable_path=program, args=QUIET)
            yield cls(chromium)
            chromium.close()

    def __init__(self, chromium):
        self.chromium = chromium

    def sign_in(self, url, email, password):
        """A new session on `url`. Its `problems` collects script errors, server errors and requests to other hosts."""
        page = self.chromium.new_context(viewport={"width": 1400, "height": 900}).new_page()
        page.set_default_timeout(60_000)
        origin = "/".join(url.split("/")[:3])
        page.problems = []
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        page.on("response", lambda reply: reply.status >= 500 and page.problems.append(f"{reply.status} {reply.url}"))
        page.route(
            lambda target: not target.startswith(origin),
            lambda route: (page.problems.append(route.request.url), route.abort()),
        )
        page.goto(url)
        page.get_by_label("E-mail").fill(email)
        page.get_by_label("Password").first.fill(password)
        page.get_by_role("button", name="Log in").click()
        page.wait_for_url(lambda target: "/login/" not in target)
        return page
