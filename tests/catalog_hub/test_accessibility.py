"""Every page in a browser: at phone width, in the dark theme, by keyboard, and as axe-core judges it."""

from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.test.signals import template_rendered

from tests.support.tour import Tour, page_templates

PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1400, "height": 900}
# Unfold's script runs only for the first page in a window, and its functions serve the others.
DECLARED_AGAIN = "Identifier 'moveRecords' has already been declared"


@pytest.fixture
def page(browser):
    from axe_playwright_python.base import AXE_SCRIPT

    with browser.chromium.new_context(viewport=PHONE) as session:
        session.set_default_timeout(60_000)
        session.add_init_script(AXE_SCRIPT)
        session.add_init_script(path=Path(__file__).parents[1] / "support/findings.js")
        yield session.new_page()


@pytest.fixture
def rendered():
    names = set()

    def note(template, **_):
        names.add(template.name)

    template_rendered.connect(note)
    yield names
    template_rendered.disconnect(note)


@pytest.fixture
def tour(furnished, page, hub_url):
    return Tour(furnished, page, hub_url)


def findings(page, theme):
    """All rules are tried in the light theme, and in the dark one only the rule that can come out otherwise."""
    page.evaluate("(theme) => setTheme(theme)", theme)
    return page.evaluate("(rules) => axeFindings(rules)", ["color-contrast"] if theme == "dark" else None)


def test_no_page_has_a_serious_finding_or_is_too_wide(tour, page, rendered):
    wrong = []
    page.on("pageerror", lambda error: DECLARED_AGAIN in error.message or wrong.append(error.stack))
    for name in tour:
        page.evaluate("document.getElementById('nav-sidebar')?.remove()")  # The next test judges it, once for all.
        for theme in ("light", "dark"):
            wrong += [f"{name}, {theme}: {each}" for each in findings(page, theme)]
        page.set_viewport_size(DESKTOP)
        wrong += [f"{name}, wide: {each}" for each in page.evaluate("layoutFindings()")]
        page.set_viewport_size(PHONE)
        wrong += [f"{name}, on a phone: {each}" for each in page.evaluate("layoutFindings()")]

    wrong += [f"No page showed {name}. Add a stop to the tour." for name in page_templates() - rendered]
    assert not wrong, "\n".join(wrong)


def test_the_menus_the_first_error_and_a_live_status_work_by_keyboard(tour, page, furnished):
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    tour.sign_in(User.objects.get(username="super_admin@acme.example"))
    page.goto(f"{tour.hub_url}{tour.admin}assets/dataasset/")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_in_viewport()
    page.locator(".action-select").first.check()
    for size, name, panel in (
        (DESKTOP, "super_admin@acme.example", "[x-show=openUserLinks]"),
        (PHONE, "Filters", "#changelist-filter"),
        (PHONE, "Menu", "#nav-sidebar"),
    ):
        page.set_viewport_size(size)
        control = page.get_by_role("button", name=name, expanded=False)
        control.press("Enter")
        expect(page.locator(f"{panel} :focus")).to_have_css("outline-style", "solid")
        expect(page.locator(panel)).to_have_css("opacity", "1")
        assert findings(page, "dark") + findings(page, "light") == [], name
        if size == PHONE:
            for key in ("Shift+Tab",) * 3 + ("Tab",) * 4:  # This passes both of the panel's ends.
                page.keyboard.press(key)
                assert page.locator(panel).evaluate("(panel) => panel.contains(document.activeElement)"), (name, key)
        page.keyboard.press("Escape")
        expect(control).to_be_focused()

    page.goto(f"{tour.hub_url}{tour.admin}integrations/catalogintegration/{furnished.integration['id']}/change/")
    link = page.locator("#live a").first
    link.focus()
    page.wait_for_function("(link) => !link.isConnected", arg=link.element_handle())
    expect(link).to_be_focused()

    folded = page.locator("details:not([open]) [name=config__timeout_sec]")
    folded.evaluate("(input) => input.value = '0'")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#id_config__timeout_sec_error")).to_be_in_viewport()
    expect(page.locator("#id_config__timeout_sec")).to_be_focused()
