"""Reads results in the form that the API takes: one, a list, or one on each line. Any script can write these."""

from tenants.inputs import field_path
from tenants.quality.readers import streaming
from tenants.quality.readers.errors import Unusable
from tenants.quality.readers.files import ResultFile
from tenants.quality.readers.formats import Format, one_by_one
from tenants.quality.readers.parsed import ParsedUpload
from tenants.quality.readers.streaming import Misshapen, Outline


def recognizes(outline: Outline) -> bool:
    return "checks" in outline.keys and not outline.keys.isdisjoint({"asset", "validation"})


def read(file: ResultFile, parsed: ParsedUpload) -> None:
    reports = {}
    for index, report in enumerate(streaming.load_each(file, object)):
        if not isinstance(report, dict):
            problem = report.problem if isinstance(report, Misshapen) else "Must be an object."
            raise Unusable(f"{file}, result {index}: {problem}")
        reports[field_path(file, index)] = report
    parsed.reports |= reports


FORMAT = Format("result_json", "the hub's own API", recognizes, one_by_one(read))
