"""Metadata as other tools write it, built with DataHub's own client."""

import time
from uuid import uuid4

ACTOR = "urn:li:corpuser:datahub"


def _classes():
    from datahub.metadata import schema_classes

    return schema_classes


def millis(hours_ago=0):
    return int((time.time() - hours_ago * 3600) * 1000)


def tags(*urns):
    c = _classes()
    return c.GlobalTagsClass([c.TagAssociationClass(urn) for urn in urns])


def terms(*urns):
    c = _classes()
    return c.GlossaryTermsClass([c.GlossaryTermAssociationClass(urn) for urn in urns], c.AuditStampClass(0, ACTOR))


def term_info(name, folder=None):
    return _classes().GlossaryTermInfoClass(f"About {name}.", "INTERNAL", name=name, parentNode=folder)


def field(path, native_type="TEXT", **more):
    c = _classes()
    return c.SchemaFieldClass(path, c.SchemaFieldDataTypeClass(c.StringTypeClass()), native_type, **more)


def schema(*fields):
    c = _classes()
    return c.SchemaMetadataClass("schema", "urn:li:dataPlatform:postgres", 0, "", c.OtherSchemaClass(""), list(fields))


def deprecation(note="", deprecated=True):
    return _classes().DeprecationClass(deprecated, note, ACTOR)


def upstreams(*urns):
    c = _classes()
    return c.UpstreamLineageClass([c.UpstreamClass(urn, "TRANSFORMED") for urn in urns])


def removed():
    return _classes().StatusClass(removed=True)


def operation(hours_ago, kind="INSERT"):
    """Build an operation that happened so long ago and is reported now."""
    return _classes().OperationClass(millis(), kind, millis(hours_ago), messageId=uuid4().hex)


def incident(title, *dataset_urns, state="ACTIVE"):
    c = _classes()
    stamp = c.AuditStampClass(millis(), ACTOR)
    return c.IncidentInfoClass(
        "OPERATIONAL", list(dataset_urns), c.IncidentStatusClass(state, stamp), stamp, title=title
    )


def add_dbt_sibling(gms, table_urn, *aspects):
    return add_sibling(gms, table_urn, "dbt", *aspects)


def add_sibling(gms, table_urn, platform, *aspects):
    from datahub.emitter.mce_builder import make_dataset_urn

    c = _classes()
    sibling = make_dataset_urn(platform, f"{gms.platform}.{uuid4().hex[:8]}")
    gms.emit(table_urn, c.SiblingsClass([sibling], primary=False))
    return gms.emit(sibling, c.SiblingsClass([table_urn], primary=True), *aspects)


def assertion(dataset_urn, *outcomes, name="not_null", hours_ago=0, deleted=False):
    """Build the proposals for another tool's assertion, with a run for each outcome, the oldest first."""
    from datahub.emitter.mcp import MetadataChangeProposalWrapper

    c, urn = _classes(), f"urn:li:assertion:{uuid4().hex}"
    about = c.DatasetAssertionInfoClass(dataset_urn, "DATASET_ROWS", "_NATIVE_", nativeType=name)
    runs = [
        c.AssertionRunEventClass(
            timestampMillis=millis(hours_ago) - 1000 * (len(outcomes) - number),
            runId=str(number),
            asserteeUrn=dataset_urn,
            status="COMPLETE",
            assertionUrn=urn,
            result=c.AssertionResultClass(outcome),
        )
        for number, outcome in enumerate(outcomes)
    ]
    aspects = [c.AssertionInfoClass("DATASET", datasetAssertion=about), *runs, *([removed()] if deleted else [])]
    return [MetadataChangeProposalWrapper(entityUrn=urn, aspect=aspect) for aspect in aspects]
