from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from integrations.connectors.base import Settings


class DataHubSettings(Settings):
    badge: Literal["standing", "last_run"] = Field(
        "standing",
        description="With last_run, the newest run alone decides, so one validation's pass hides another's failure.",
    )
    assertion_urn: Literal["hashed", "literal"] = Field(
        "hashed",
        title="Assertion URN",
        description="Choose literal only to keep feeding assertions made that way. Current servers refuse them.",
    )
    follow_changes: bool = Field(False, description="Read edits from DataHub's Events API within seconds.")
    frontend_url: Annotated[str, StringConstraints(max_length=500, pattern=r"^(https?://\S+)?$")] = Field(
        "", title="Frontend URL", description="Where people open DataHub, if it cannot be told from the endpoint."
    )
