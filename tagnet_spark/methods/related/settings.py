"""Settings of the tables that a run publishes beside its lists."""

from typing import Annotated, Literal

from tagnet_spark.core.settings import ONE_OR_MORE
from tagnet_spark.methods.baselines.settings import PopularSettings


class ExtraTableSettings(PopularSettings):
    with_: Annotated[tuple[Literal["related", "people"], ...], ONE_OR_MORE] = ()
    """Further tables: related (documents near each one), people (whom to follow; names users)."""
