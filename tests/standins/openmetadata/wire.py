"""What all of OpenMetadata's resources share: errors, names, `fields`, `include` and paging."""

import base64
from bisect import bisect_right
from uuid import uuid4


class ApiError(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status, self.message = status, message


def not_found(kind, name):
    return ApiError(404, f"{kind} instance for {name} not found")


def fqn(*parts):
    return ".".join(f'"{part}"' if "." in part else part for part in parts)


def reference(kind, name, **more):
    return {"id": str(uuid4()), "type": kind, "name": name, "fullyQualifiedName": name, **more}


def with_fields(entity, query, optional):
    """The entity without those of its `optional` fields that were not asked for."""
    asked = set(filter(None, query.get("fields", "").split(",")))
    if unknown := asked - optional:
        raise ApiError(400, f"Invalid field name {min(unknown)}")
    return {name: value for name, value in entity.items() if name in asked or name not in optional}


def is_included(entity, query):
    return query.get("include") == "all" or not entity.get("deleted")


def page(entities, query, largest):
    """One page in the order of FQNs. The cursor is the last FQN, so a deletion shifts nothing."""
    listed = sorted((each for each in entities if is_included(each, query)), key=_fqn_of)
    start = bisect_right(listed, base64.b64decode(query.get("after", "")).decode(), key=_fqn_of)
    end = start + min(int(query.get("limit", 10)), largest)
    paging = {"total": len(listed)}
    if end < len(listed):
        paging["after"] = base64.b64encode(_fqn_of(listed[end - 1]).encode()).decode()
    return {"data": listed[start:end], "paging": paging}


def _fqn_of(entity):
    return entity["fullyQualifiedName"]
