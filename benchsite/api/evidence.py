from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from benchsite.access import Role, needs
from benchsite.api import shapes
from benchsite.api.base import whole
from benchsite.api.endpoints import endpoint
from runs import profiles
from runs.models import Experiment, Measurement, Profile
from runs.reporting.comparing import report
from runs.reporting.explaining import CellQuestion, Explanation
from runs.results import Cell
from runs.validation import validate
from workers.plans import again


class Explain(APIView):
    @endpoint("explain", shapes.Explanation, asks=CellQuestion)
    @needs(Role.READER)
    def get(self, request: Request, id: int) -> Response:
        """What moved with one cell's result."""
        asked = CellQuestion.of(request.query_params.lists())
        found = report(get_object_or_404(Experiment, pk=id), asked)
        return Response(Explanation(found, Cell(asked.test, asked.threads)).as_json())


def measurement_json(m: Measurement) -> dict[str, Any]:
    fields = ("id", "test", "threads", "metrics", "errors", "remarks")
    return {"run": m.run_id} | {name: getattr(m, name) for name in fields}


class OneMeasurement(APIView):
    @endpoint("get_measurement", shapes.MeasurementDetail)
    @needs(Role.READER)
    def get(self, request: Request, id: int) -> Response:
        """With its series, and its telemetry by source."""
        found = get_object_or_404(Measurement, pk=id)
        output = getattr(found, "output", None)
        more = {name: getattr(output, name, {}) for name in ("series", "telemetry")}
        return Response(measurement_json(found) | more)


class TakeProfiles(APIView):
    @endpoint("profile_cell", {201: shapes.Queued}, takes=again.ProfileRequest)
    @needs(Role.OPERATOR)
    def post(self, request: Request, id: int) -> Response:
        queued = again.profile(get_object_or_404(Experiment, pk=id), request.data)
        return Response(queued.as_json(), 201)


def _profile_json(profile: Profile, against: Profile | None = None) -> dict[str, Any]:
    seen = profiles.viewed(profile, against)
    fields = {name: getattr(profile, name) for name in ("id", "test", "threads", "kind", "note")}
    fields |= {"run": profile.run_id, "host": profile.run.host.name}
    return fields | {name: seen[name] for name in ("unit", "functions", "warnings")}


class Profiles(APIView):
    @endpoint("upload_profile", {201: shapes.Profile}, takes=shapes.ProfileUpload)
    @needs(Role.OPERATOR)
    def post(self, request: Request) -> Response:
        asked = validate(shapes.ProfileUpload, request.data)
        measurement = get_object_or_404(Measurement, pk=asked.measurement)
        return Response(_profile_json(profiles.upload(measurement, asked.kind, asked.folded)), 201)


class OneProfile(APIView):
    @endpoint("get_profile", shapes.Profile, against=int)
    @needs(Role.READER)
    def get(self, request: Request, id: int) -> Response:
        """Its heaviest functions, or those that grew most against another profile."""
        other = whole(request, "against")
        against = None if other is None else get_object_or_404(Profile, pk=other)
        return Response(_profile_json(get_object_or_404(Profile, pk=id), against))


class Folded(APIView):
    @endpoint("download_profile", {(200, "text/plain"): str})
    @needs(Role.READER)
    def get(self, request: Request, id: int) -> HttpResponse:
        return HttpResponse(get_object_or_404(Profile, pk=id).folded, "text/plain; charset=utf-8")
