"""Types for what callers send."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, model_validator

MAX_NESTING = 64

Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]
Url = Annotated[str, Field(min_length=1, max_length=2000, pattern=r"^[^\x00-\x1f\x7f]*$")]


class Shallow(BaseModel):
    """For a model with fields that take any JSON, which much code walks by recursion."""

    @model_validator(mode="before")
    @classmethod
    def _is_shallow(cls, given: Any) -> Any:
        level = [given]
        for _ in range(MAX_NESTING):
            holders = (each for each in level if isinstance(each, dict | list))
            level = [item for each in holders for item in (each.values() if isinstance(each, dict) else each)]
        if level:
            raise ValueError(f"it is nested more than {MAX_NESTING} levels deep")
        return given
