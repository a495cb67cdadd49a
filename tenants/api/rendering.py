"""Writes the API's replies."""

from collections.abc import Mapping
from typing import Any

import orjson
from rest_framework.renderers import JSONRenderer


class JsonRenderer(JSONRenderer):
    """Encodes with orjson, which is ten times as fast on a list of results. DRF still formats times and the like."""

    def render(
        self, data: Any, accepted_media_type: str | None = None, renderer_context: Mapping[str, Any] | None = None
    ) -> bytes:
        if data is None:
            return b""
        try:
            return orjson.dumps(data, self.encoder_class().default, orjson.OPT_PASSTHROUGH_DATETIME)
        except TypeError:  # orjson refuses an integer wider than 64 bits.
            return super().render(data, accepted_media_type, renderer_context)
