"""Provides what the lineage card on an asset's page shows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from django import template
from django.utils import timezone

from tenants.assets.models import AssetStatus, DataAsset
from tenants.lineage.graph import MAX_EDGES_TO_SHOW, Graph, Walk
from tenants.lineage.matching import Table
from tenants.lineage.reach import Direction
from tenants.lineage.statuses import Status, statuses_of
from tenants.quality.verdict import Policy

register = template.Library()

MAX_NEIGHBOURS = 8
MAX_PATHS = 5


class Node(NamedTuple):
    table: Table
    status: Status
    leads_to_red: bool = False  # A failing table lies further upstream.


@dataclass(frozen=True)
class Side:
    """The tables on one side of the asset."""

    nearest: list[Node]  # The worst come first.
    others: list[Node]  # These neighbours are folded away.
    count: int  # At any depth.
    truncated: bool


@dataclass(frozen=True)
class Card:
    upstream: Side
    downstream: Side
    red_paths: list[list[Node]]  # Each runs from a failing table to the asset, which it leaves out.
    more_red: int


@register.simple_tag
def lineage_of(asset: DataAsset) -> Card | None:
    """Return the asset's card, or None if it has no edges."""
    up, down = (Graph([asset], each, limit=MAX_EDGES_TO_SHOW).walk(asset) for each in Direction)
    if not (up.depths or down.depths):
        return None
    statuses = statuses_of({*up.depths, *_neighbours(down)}, Policy(), timezone.now())
    paths = [up.path_from(table)[:-1] for table in up.depths if statuses[table].is_red]
    return Card(
        upstream=_side(up, statuses, {path[-1] for path in paths if len(path) > 1}),
        downstream=_side(down, statuses, set()),
        red_paths=[[Node(table, statuses[table]) for table in path] for path in paths[:MAX_PATHS]],
        more_red=len(paths[MAX_PATHS:]),
    )


def _neighbours(walk: Walk) -> list[Table]:
    return [table for table, depth in walk.depths.items() if depth == 1]


def _side(walk: Walk, statuses: Mapping[Table, Status], leading_to_red: set[Table]) -> Side:
    nodes = [Node(table, statuses[table], table in leading_to_red) for table in _neighbours(walk)]
    nodes.sort(
        key=lambda node: (not node.status.is_red, not node.leads_to_red, AssetStatus.values.index(node.status.name))
    )
    return Side(nodes[:MAX_NEIGHBOURS], nodes[MAX_NEIGHBOURS:], len(walk.depths), walk.truncated)
