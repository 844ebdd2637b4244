"""Lists of what runs are made of, and the filters that they share with the list of runs."""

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
        """The filters as a query on runs. To filter another model, `at` leads to its run."""
        lookups = {"variant": "variant__name", "host": "host__name"}
        plain_filters = set(RunFilter.model_fields) - {"where"}
        query = Q()
        for name, value in self.model_dump(include=plain_filters, exclude_defaults=True).items():
            query &= Q(**{at + lookups.get(name, name): value})
        for key, values in _values_by_key(self.where).items():
            was_requested = _holds_one_of(f"{at}requested", key, values)
            was_observed = _holds_one_of(f"{at}observed", key, values)
            query &= was_requested | was_observed
        return query


def _values_by_key(pairs: list[str]) -> dict[str, list[str]]:
    """The values that KEY=VALUE pairs give for each key."""
    values_by_key: dict[str, list[str]] = {}
    for pair in pairs:
        key, _, value = pair.partition("=")
        try:
            key = check_key(key)
        except ValueError as error:
            raise BadInput(fields={"where": str(error)}) from None
        values_by_key.setdefault(key, []).append(value)
    return values_by_key


def _holds_one_of(json_field: str, key: str, values: list[str]) -> Q:
    """The query for rows whose JSON field has one of these values under a key."""
    text = Cast(KeyTextTransform(key, json_field), TextField())
    return Q(In(text, values))


class MeasurementFilter(RunFilter):
    run: Id | None = None
    test: str = ""
    threads: int | None = Field(None, ge=1, lt=2**31)


def _kernel_json(kernel: Kernel) -> dict[str, Any]:
    return {"id": kernel.pk, "release": kernel.release, "boot_params": kernel.boot_params}


def _mount_json(mount: MountOptions) -> dict[str, Any]:
    return {"id": mount.pk, "filesystem": mount.filesystem, "options": mount.options}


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
        rows = Measurement.objects.filter(asked.of_runs("run__"), **own)
        return page(request, rows, measurement_json)


class Variants(APIView):
    @endpoint("list_variants", shapes.page_of(shapes.Variant), asks=RunFilter, **shapes.PAGING)
    @needs(Role.READER)
    def get(self, request: Request) -> Response:
        """The variants that have a run that passes the filters."""
        rows: QuerySet = Variant.objects.all()
        wanted = RunFilter.of(request.query_params.lists()).of_runs()
        if wanted:
            rows = rows.filter(pk__in=Run.objects.filter(wanted).values("variant"))
        return page(request, rows, variant_json)


class Kernels(APIView):
    @endpoint("list_kernels", shapes.page_of(shapes.Kernel), **shapes.PAGING)
    @needs(Role.READER)
    def get(self, request: Request) -> Response:
        return page(request, Kernel.objects.all(), _kernel_json)


class Mounts(APIView):
    @endpoint("list_mount_options", shapes.page_of(shapes.MountOptions), **shapes.PAGING)
    @needs(Role.READER)
    def get(self, request: Request) -> Response:
        return page(request, MountOptions.objects.all(), _mount_json)
