"""The base of every stored model."""

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    """Refuses unknown keys, so that a typo fails early, and cannot be changed once built."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)
