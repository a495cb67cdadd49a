"""Judges bodies by OpenMetadata's published JSON Schemas, if OPENMETADATA_TEST_SCHEMAS names their folder."""

import json
import os
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from jsonschema import Draft7Validator
from referencing import Registry
from referencing.jsonschema import DRAFT7

FOLDER = os.environ.get("OPENMETADATA_TEST_SCHEMAS")


def judge(schema, body):
    """Raises ValidationError, which fails the test as a crash of the stand-in."""
    if FOLDER:
        address = (Path(FOLDER).resolve() / f"{schema}.json").as_uri()
        Draft7Validator({"$ref": address}, registry=Registry(retrieve=_load)).validate(body)
    return body


@cache
def _load(address):
    """References resolve by path once `$id` is gone, and Python's patterns need no flag for Unicode."""
    schema = json.loads(Path(unquote(urlsplit(address).path)).read_text().replace("(?U)", ""))
    schema.pop("$id", None)
    return DRAFT7.create_resource(schema)
