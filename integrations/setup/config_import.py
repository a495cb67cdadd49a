"""Sets integrations up from other tools' configuration files. It never opens a path that such a file names."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from integrations.connectors import connectors
from integrations.connectors.base.connector import ConfigFile, ConfigVariable, Connector, InvalidSetting
from integrations.models import CatalogIntegration
from integrations.setup.destinations import save_imported
from integrations.setup.diagnostics import warnings_of
from integrations.setup.differences import Difference, differences
from integrations.setup.yaml_files import MAX_FILE_BYTES, read_config_file
from tenants.assets.datasources import Datasources
from tenants.inputs import check_storable
from tenants.models import Organization

MAX_FILES = 10
MAX_VARIABLES = 100
MAX_CHARACTERS_OF_VARIABLES = 400_000  # This holds a bundle of certificates.
MAX_BYTES = (MAX_FILES + 1) * MAX_FILE_BYTES  # The variables count as one more file.
KNOWN_FILES = "a DataHub recipe, or Okera's config.yaml with its assets.yaml or objects.yaml"


@dataclass
class Imported:
    integrations: list[CatalogIntegration] = field(default_factory=list)
    created: list[CatalogIntegration] = field(default_factory=list)
    changes: list[Difference] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_uploads(uploads: Sequence[UploadedFile]) -> list[ConfigFile]:
    if not 0 < len(uploads) <= MAX_FILES:
        raise ValidationError({"files": f"Send from 1 to {MAX_FILES} files: {KNOWN_FILES}."})
    files = [each for upload in uploads for each in read_config_file(upload.name or "file", upload)]
    if len(files) > MAX_FILES:
        raise ValidationError({"files": f"They hold more than the limit of {MAX_FILES} YAML documents."})
    return files


def variables_in(files: Sequence[ConfigFile]) -> dict[str, ConfigVariable]:
    """Return, by name, the variables that an import of the files would use."""
    found = {
        each.name: each for kind in connectors().values() for file in files for each in kind.config_variables(file)
    }
    if len(found) > MAX_VARIABLES:
        raise ValidationError({"files": f"They use more than the limit of {MAX_VARIABLES} variables."})
    return found


def import_config(
    organization: Organization,
    files: Sequence[ConfigFile],
    datasource: str = "",
    variables: Mapping[str, str] | None = None,
    *,
    dry_run: bool = False,
) -> Imported:
    """Create or update every integration that the files describe, or none. Settings that they leave out stay.

    `variables` are the sender's values for the files' variables. Without them, a setting that uses one is left out.
    A dry run is rolled back.
    """
    if variables is not None:
        _check_variables(variables)
        files = [replace(file, variables=variables) for file in files]
    datasource = _datasource_name(datasource.strip())
    unrecognized = [file.name for file in files if not any(_recognizes(each, file) for each in connectors().values())]

    imported = Imported(warnings=[f"{name} was ignored: it is not {KNOWN_FILES}." for name in unrecognized])
    with transaction.atomic():
        for _, connector in sorted(connectors().items()):
            _import_for(connector, organization, files, datasource, imported)
        transaction.set_rollback(dry_run)
    if not imported.integrations:
        raise ValidationError({"files": f"No settings were found in {', '.join(unrecognized)}. Send {KNOWN_FILES}."})
    imported.warnings = list(dict.fromkeys(imported.warnings))
    return imported


def _check_variables(variables: Mapping[str, str]) -> None:
    check_storable({"variables": dict(variables)})
    if sum(map(len, variables.values())) > MAX_CHARACTERS_OF_VARIABLES:
        raise ValidationError({"variables": f"They pass the limit of {MAX_CHARACTERS_OF_VARIABLES:,} characters."})


def _datasource_name(given: str) -> str:
    """Return the name of the given datasource, or of the organization's only one if none is given."""
    check_storable({"datasource": given})
    datasources = Datasources()
    if given:
        return datasources.get(given).name
    return datasources.all[0].name if len(datasources.all) == 1 else ""


def _recognizes(connector: type[Connector[Any]], file: ConfigFile) -> bool:
    try:
        return connector.import_config([file], "") is not None
    except InvalidSetting:
        return True  # A connector that finds fault with a file has recognized it.


def _import_for(
    connector: type[Connector[Any]],
    organization: Organization,
    files: Sequence[ConfigFile],
    datasource: str,
    imported: Imported,
) -> None:
    try:
        config = connector.import_config(files, datasource)
    except InvalidSetting as error:
        raise ValidationError({error.field: str(error)}) from None
    if config is None:
        return
    integration = organization.integrations.filter(kind=connector.kind).first()
    old = deepcopy(integration)
    if integration is None:
        integration = CatalogIntegration(organization=organization)
        imported.created.append(integration)
    try:
        notes = save_imported(integration, {"kind": connector.kind, **config.changes})
    except ValidationError as error:
        if config.warnings and hasattr(error, "error_dict"):  # A key that was left out is often the cause.
            errors = error.message_dict
            raise type(error)({**errors, "files": [*errors.get("files", []), *config.warnings]}) from None
        raise
    imported.integrations.append(integration)
    imported.changes += differences(old, integration)
    imported.warnings += [*config.warnings, *notes, *warnings_of(integration)]
