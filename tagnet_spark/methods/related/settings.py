"""Settings of the tables that a run publishes beside its lists."""

from typing import Literal

from pydantic import field_validator

from tagnet_spark.methods.baselines.settings import PopularSettings


class TableSettings(PopularSettings):
    with_: tuple[Literal["related", "people"], ...] = ()
    """Further tables: related (documents near each one), people (whom to follow; names users)."""

    @field_validator("with_", mode="before")
    @classmethod
    def _one_or_more(cls, value: object) -> object:
        return value.split(",") if isinstance(value, str) else value
