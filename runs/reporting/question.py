"""All that a comparison can be asked. A page's address, the API and `compare` each give one."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self, get_origin

from pydantic import AfterValidator, Field

from runs.analysis.comparison import THRESHOLD
from runs.analysis.estimates import Estimate, Verdict
from runs.reporting.grouping import check_groups
from runs.validation import Schema, validate


def _check_pair(text: str) -> str:
    if "=" not in text:
        raise ValueError(f"{text[:40]!r} is not KEY=VALUE")
    return text


Pairs = Annotated[list[Annotated[str, AfterValidator(_check_pair)]], Field(max_length=200)]
Percent = Annotated[float, Field(ge=0, le=1e6, allow_inf_nan=False)]


class Query(Schema):
    """Parameters that come as text, from an address or a command line."""

    @classmethod
    def of(cls, given: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> Self:
        """The query in these parameters. Empty values and unknown names are ignored."""
        data = {}
        for name, values in dict(given).items():
            if not isinstance(values, list):
                values = [values]
            values = [value for value in values if value]
            if values and name in cls.model_fields:
                data[name] = values if cls.takes_many(name) else values[-1]
        return validate(cls, data)

    @classmethod
    def takes_many(cls, name: str) -> bool:
        return get_origin(cls.model_fields[name].annotation) is list


class Filters(Query):
    """Which runs to take, and which of their cells. A comparison and its export share these."""

    where: Pairs = Field(
        [], description="KEY=VALUE: keeps runs that have a given value of each key"
    )
    baseline: str = Field("", description="A variant, or with `along` a value. Default: the first")
    threshold: float = Field(
        THRESHOLD * 100, gt=0, lt=100, description="Changes within this percentage are `same`"
    )
    along: str = Field("", description="A condition: pairs variants that differ only in it")
    against: Literal["baseline", "previous"] = Field(
        "baseline", description="`previous` holds each variant to the one before it"
    )
    tests: list[str] = Field(
        [], max_length=500, description="Keeps a test or a group of tests. * stands for anything"
    )
    group: list[Annotated[str, Field(max_length=10_000), AfterValidator(check_groups)]] = Field(
        [], max_length=50, description="NAME=PATTERN,PATTERN: a group of tests of your own"
    )
    pick: list[str] = Field(
        [], max_length=50, description="Adds a variant, as ID or EXPERIMENT/VARIANT, with any @HOST"
    )
    verdict: list[Verdict] = Field([], description="Lists only such cells")
    min_change: Percent = Field(0, description="Lists only cells that moved by this percentage")
    max_noise: Percent = Field(
        0, description="Lists only cells whose runs vary by less, in percent"
    )

    @property
    def filters_cells(self) -> bool:
        return bool(self.verdict or self.min_change or self.max_noise)

    def lists(self, estimate: Estimate) -> bool:
        """Whether a cell passes the filters."""
        if self.verdict and estimate.verdict not in self.verdict:
            return False
        if estimate.ratio is not None and abs(estimate.ratio - 1) * 100 < self.min_change:
            return False
        if self.max_noise:
            return estimate.noise is not None and estimate.noise * 100 <= self.max_noise
        return True


class Question(Filters):
    """What to compare, against what, and which of the cells to list."""

    metric: str = Field("", description="Default: the headline")
    sort: Literal["change", "noise", "verdict"] | None = Field(None, description="Orders the cells")

    @property
    def narrows_cells(self) -> bool:
        """Whether the answer is a list of cells, in place of the whole table."""
        return bool(self.sort) or self.filters_cells
