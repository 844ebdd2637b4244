"""All that a track can be asked. A page's address, the API and `shifts` each give one."""

from typing import Annotated

from pydantic import AfterValidator, Field

from runs.analysis.comparison import THRESHOLD
from runs.reporting.grouping import check_groups
from runs.reporting.question import Pairs, Query


class TrackQuestion(Query):
    """Which metric to follow, along what, and in which tests."""

    along: str = Field("", description="A condition, or `variant`. Default: the longest history")
    metric: str = Field("", description="Default: the headline")
    threshold: float = Field(
        THRESHOLD * 100, gt=0, lt=100, description="A change within this percentage is no shift"
    )
    where: Pairs = Field(
        [], description="KEY=VALUE: keeps runs that have a given value of each key"
    )
    tests: list[str] = Field(
        [], max_length=500, description="Keeps a test or a group of tests. * stands for anything"
    )
    group: list[Annotated[str, Field(max_length=10_000), AfterValidator(check_groups)]] = Field(
        [], max_length=50, description="NAME=PATTERN,PATTERN: a group of tests of your own"
    )
