"""Lists every route of a URLconf, for the tests that no new route may escape."""

from dataclasses import dataclass

from django.urls import get_resolver
from django.utils.regex_helper import normalize

ORGANIZATION = "api/v1/organizations/%(organization_id)s/"


@dataclass
class Route:
    template: str
    parameters: list[str]
    view: object

    def path(self, arguments):
        return self.template % arguments


def routes(urlconf=None, patterns=None, prefix=""):
    for each in patterns or get_resolver(urlconf).url_patterns:
        regex = prefix + each.pattern.regex.pattern.removeprefix("^")
        if hasattr(each, "url_patterns"):
            yield from routes(patterns=each.url_patterns, prefix=regex)
        else:
            yield Route(*normalize(regex)[0], each.callback)
