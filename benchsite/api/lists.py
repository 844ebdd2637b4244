"""Lists of what runs are made of, and the filters that they share with the list of runs."""

from collections.abc import Callable
from typing import Annotated, Any

from django.db.models import Q, QuerySet, TextField
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast
from django.db.models.lookups import In
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from benchsite.access import Role, needs
from benchsite.api import shapes
from benchsite.api.base import page
from benchsite.api.endpoints import endpoint
from benchsite.api.evidence import measurement_json
from benchsite.api.experiments import variant_json
from runs.errors import BadInput
from runs.models import Kernel, Measurement, MountOptions, Run, Variant
from runs.reporting.question import Pairs, Query
from runs.validation import check_key

Id = Annotated[int, Field(ge=0, lt=2**63)]


class RunFilter(Query):
    experiment: Id | None = None
    variant: str = Field("", description="Its name")
    host: str = Field("", description="Its name")
    status: str = ""
    kernel: Id | None = None
    mount_options: Id | None = None
    where: Pairs = Field([], description="KEY=VALUE, exactly as requested or observed")

    def of_runs(self, at: str = "") -> Q:
        fields = {"variant": "variant__name", "host": "host__name"}
        given = self.model_dump(
            include=set(RunFilter.model_fields) - {"where"}, exclude_defaults=True
        )
        found = Q(**{at + fields.get(name, name): value for name, value in given.items()})
        wanted: dict[str, list[str]] = {}
        for key, _, value in (pair.partition("=") for pair in self.where):
            try:
                wanted.setdefault(check_key(key), []).append(value)
            except ValueError as error:
                raise BadInput(fields={"where": str(error)}) from None
        for key, values in wanted.items():
            sides = (KeyTextTransform(key, at + side) for side in ("requested", "observed"))
            asked, seen = (Q(In(Cast(side, TextField()), values)) for side in sides)
            found &= asked | seen
        return found


class MeasurementFilter(RunFilter):
    run: Id | None = None
    test: str = ""
    threads: int | None = Field(None, ge=1, lt=2**31)


def _fields(*names: str) -> Callable[[Any], dict[str, Any]]:
    return lambda row: {name: getattr(row, name) for name in ("id", *names)}


class Measurements(APIView):
    @endpoint(
        "list_measurements",
        shapes.page_of(shapes.Measurement),
        asks=MeasurementFilter,
        **shapes.PAGING,
    )
    @needs(Role.READER)
    def get(self, request: Request) -> Response:
        asked = MeasurementFilter.of(request.query_params.lists())
        own = asked.model_dump(include={"run", "test", "threads"}, exclude_defaults=True)
        return page(
            request, Measurement.objects.filter(asked.of_runs("run__"), **own), measurement_json
        )


class Variants(APIView):
    @endpoint("list_variants", shapes.page_of(shapes.Variant), asks=RunFilter, **shapes.PAGING)
    @needs(Role.READER)
    def get(self, request: Request) -> Response:
        """Those with a run that passes the filters."""
        rows: QuerySet = Variant.objects.all()
        if wanted := RunFilter.of(request.query_params.lists()).of_runs():
            rows = rows.filter(pk__in=Run.objects.filter(wanted).values("variant"))
        return page(request, rows, variant_json)


class Kernels(APIView):
    @endpoint("list_kernels", shapes.page_of(shapes.Kernel), **shapes.PAGING)
    @needs(Role.READER)
    def get(self, request: Request) -> Response:
        return page(request, Kernel.objects.all(), _fields("release", "boot_params"))


class Mounts(APIView):
    @endpoint("list_mount_options", shapes.page_of(shapes.MountOptions), **shapes.PAGING)
    @needs(Role.READER)
    def get(self, request: Request) -> Response:
        return page(request, MountOptions.objects.all(), _fields("filesystem", "options"))
