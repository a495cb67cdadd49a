"""Reading request bodies."""

import json
from collections.abc import Iterable, Mapping
from typing import IO, Any

from django.conf import settings
from rest_framework.exceptions import APIException, ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from tenants.inputs import check_storable


class TooLarge(APIException):
    status_code = 413


class JsonParser(BaseParser):
    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        limit = settings.CATALOG_HUB_MAX_JSON_BYTES
        body = stream.read(limit + 1)
        if len(body) > limit:
            raise TooLarge(f"The body is larger than the limit of {limit:,} bytes. Send it in parts.")
        try:
            data = json.loads(body)
        except RecursionError:
            depth = settings.CATALOG_HUB_MAX_JSON_DEPTH
            raise ParseError(f"The body is nested deeper than the limit of {depth} levels.") from None
        except ValueError as error:
            raise ParseError(f"The body is not valid JSON: {error}") from None
        check_storable(data)
        return data


class LenientNegotiation(DefaultContentNegotiation):
    """A body is JSON even under curl's default form content type, and a reply is JSON whatever was asked for."""

    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser | None:
        json_parser = next((parser for parser in parsers if isinstance(parser, JsonParser)), None)
        return super().select_parser(request, parsers) or json_parser

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type
