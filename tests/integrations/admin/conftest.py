from html.parser import HTMLParser

import pytest


class FormReader(HTMLParser):
    """What a browser would send from a page's main form, untouched."""

    def __init__(self, html):
        super().__init__()
        self.values, self._inside, self._open = {}, False, None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "form":
            self._inside = attrs.get("id", "").endswith("_form")
        elif self._inside and "disabled" not in attrs:
            if tag == "input" and attrs.get("name") and (attrs.get("type") != "checkbox" or "checked" in attrs):
                self.values[attrs["name"]] = attrs.get("value", "on" if "checked" in attrs else "").replace(
                    "\n", "\r\n"
                )
            elif tag in ("textarea", "select"):
                self._open, self.values[attrs["name"]] = (tag, attrs["name"]), ""
            elif tag == "option" and "selected" in attrs and self._open:
                self.values[self._open[1]] = attrs["value"]

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.values[self._open[1]] += data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag in ("textarea", "select"):
            self._open = None


class Admin:
    def __init__(self, api, role="super_admin"):
        self.client, self.base = api.signed_in(role), api.organization.admin_path

    def page(self, path):
        reply = self.client.get(self.base + path)
        assert reply.status_code == 200
        return reply.content.decode()

    def form(self, path):
        return FormReader(self.page(path)).values

    def post(self, path, **values):
        """Returns the page that follows."""
        reply = self.client.post(self.base + path, values, follow=True)
        assert reply.status_code == 200
        return reply.content.decode()

    def save(self, path, **changes):
        return self.post(path, **self.form(path) | changes)


@pytest.fixture
def admin(api):
    return Admin(api)


@pytest.fixture
def admin_as(api):
    return lambda role: Admin(api, role)
