"""The routes that answer a question about results."""

from dataclasses import asdict

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from benchsite.access import Role, needs
from benchsite.api import shapes
from benchsite.api.endpoints import endpoint
from runs.models import Experiment
from runs.reporting.comparing import Report, report
from runs.reporting.drawing import ChartQuestion, Drawing, Scene
from runs.reporting.gallery import Gallery
from runs.reporting.history import HistoryQuestion, history
from runs.reporting.printing import as_markdown
from runs.reporting.question import Question
from runs.reporting.scaling import scaling_json


def _report(request: Request, id: int | None) -> Report:
    """The answer to the query's question. Without an id, the query picks the variants."""
    experiment = None
    if id is not None:
        experiment = get_object_or_404(Experiment, pk=id)
    return report(experiment, Question.of(request.query_params.lists()))


class Compare(APIView):
    @endpoint("compare", shapes.Comparison, asks=Question)
    @needs(Role.READER)
    def get(self, request: Request, id: int) -> Response:
        """Every other variant against the baseline."""
        return Response(_report(request, id).as_json())


class CompareMarkdown(APIView):
    @endpoint("compare_markdown", {(200, "text/markdown"): str}, asks=Question)
    @needs(Role.READER)
    def get(self, request: Request, id: int) -> HttpResponse:
        """The comparison as Markdown, for a pull request's comment."""
        return HttpResponse(as_markdown(_report(request, id)), "text/markdown; charset=utf-8")


class ComparePicked(APIView):
    @endpoint("compare_picked", shapes.Comparison, asks=Question)
    @needs(Role.READER)
    def get(self, request: Request) -> Response:
        """A comparison of variants picked from any experiments."""
        return Response(_report(request, None).as_json())


class PickedMarkdown(APIView):
    @endpoint("compare_picked_markdown", {(200, "text/markdown"): str}, asks=Question)
    @needs(Role.READER)
    def get(self, request: Request) -> HttpResponse:
        """A comparison of picked variants, as Markdown."""
        return HttpResponse(as_markdown(_report(request, None)), "text/markdown; charset=utf-8")


class Charts(APIView):
    @endpoint("charts", shapes.Charts, asks=ChartQuestion)
    @needs(Role.READER)
    def get(self, request: Request, id: int) -> Response:
        """The comparison's charts as data, with any condition along x or as the colour."""
        scene = Scene(_report(request, id), Drawing.of(request.query_params.lists()))
        return Response(Gallery(scene).as_json())


class Scalability(APIView):
    @endpoint("scalability", shapes.Curves, asks=Question)
    @needs(Role.READER)
    def get(self, request: Request, id: int) -> Response:
        """How each test scales with threads, as a fitted curve for each variant."""
        return Response(scaling_json(_report(request, id)))


class History(APIView):
    @endpoint("history", shapes.History, asks=HistoryQuestion)
    @needs(Role.READER)
    def get(self, request: Request) -> Response:
        """One test across experiments, along kernels or another condition."""
        question = HistoryQuestion.of(request.query_params.lists())
        return Response(asdict(history(question)))
