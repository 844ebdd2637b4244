"""The routes that help to find out why: what moved with a cell, telemetry and profiles."""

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
        answer = report(get_object_or_404(Experiment, pk=id), asked)
        return Response(Explanation(answer, Cell(asked.test, asked.threads)).as_json())


def measurement_json(m: Measurement) -> dict[str, Any]:
    return {
        "run": m.run_id,
        "id": m.pk,
        "test": m.test,
        "threads": m.threads,
        "metrics": m.metrics,
        "errors": m.errors,
        "remarks": m.remarks,
    }


class OneMeasurement(APIView):
    @endpoint("get_measurement", shapes.MeasurementDetail)
    @needs(Role.READER)
    def get(self, request: Request, id: int) -> Response:
        """One measurement, with its series, and its telemetry by source."""
        measurement = get_object_or_404(Measurement, pk=id)
        by_second: dict[str, Any] = {"series": {}, "telemetry": {}}
        if hasattr(measurement, "output"):
            by_second["series"] = measurement.output.series
            by_second["telemetry"] = measurement.output.telemetry
        return Response(measurement_json(measurement) | by_second)


class TakeProfiles(APIView):
    @endpoint("profile_cell", {201: shapes.Queued}, takes=again.ProfileRequest)
    @needs(Role.OPERATOR)
    def post(self, request: Request, id: int) -> Response:
        queued = again.profile(get_object_or_404(Experiment, pk=id), request.data)
        return Response(queued.as_json(), 201)


def _profile_json(profile: Profile, against: Profile | None = None) -> dict[str, Any]:
    viewed = profiles.viewed(profile, against)
    return {
        "id": profile.pk,
        "test": profile.test,
        "threads": profile.threads,
        "kind": profile.kind,
        "note": profile.note,
        "run": profile.run_id,
        "host": profile.run.host.name,
        "unit": viewed["unit"],
        "functions": viewed["functions"],
        "warnings": viewed["warnings"],
    }


class Profiles(APIView):
    @endpoint("upload_profile", {201: shapes.Profile}, takes=shapes.ProfileUpload)
    @needs(Role.OPERATOR)
    def post(self, request: Request) -> Response:
        asked = validate(shapes.ProfileUpload, request.data)
        measurement = get_object_or_404(Measurement, pk=asked.measurement)
        profile = profiles.upload(measurement, asked.kind, asked.folded)
        return Response(_profile_json(profile), 201)


class OneProfile(APIView):
    @endpoint("get_profile", shapes.Profile, against=int)
    @needs(Role.READER)
    def get(self, request: Request, id: int) -> Response:
        """A profile's heaviest functions, or those that grew most against another profile."""
        against_id = whole(request, "against")
        against = None
        if against_id is not None:
            against = get_object_or_404(Profile, pk=against_id)
        return Response(_profile_json(get_object_or_404(Profile, pk=id), against))


class Folded(APIView):
    @endpoint("download_profile", {(200, "text/plain"): str})
    @needs(Role.READER)
    def get(self, request: Request, id: int) -> HttpResponse:
        return HttpResponse(get_object_or_404(Profile, pk=id).folded, "text/plain; charset=utf-8")
