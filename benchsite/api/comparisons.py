from dataclasses import asdict

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from benchsite.access import Role, needs
from benchsite.api import shapes
from benchsite.api.shapes import documented
from runs.models import Experiment
from runs.reporting.comparing import Report, report
from runs.reporting.history import HistoryQuestion, history
from runs.reporting.printing import as_markdown
from runs.reporting.question import Question
from runs.reporting.scaling import scaling_json


def _report(request: Request, id: int | None) -> Report:
    experiment = None if id is None else get_object_or_404(Experiment, pk=id)
    return report(experiment, Question.of(request.query_params.lists()))


class Compare(APIView):
    @documented("compare", shapes.Comparison, asks=Question)
    @needs(Role.READER)
    def get(self, request: Request, id: int) -> Response:
        """Every other variant against the baseline."""
        return Response(_report(request, id).as_json())


class CompareMarkdown(APIView):
    @documented("compare_markdown", {(200, "text/markdown"): str}, asks=Question)
    @needs(Role.READER)
    def get(self, request: Request, id: int) -> HttpResponse:
        """The same, for a pull request's comment."""
        return HttpResponse(as_markdown(_report(request, id)), "text/markdown; charset=utf-8")


class ComparePicked(APIView):
    @documented("compare_picked", shapes.Comparison, asks=Question)
    @needs(Role.READER)
    def get(self, request: Request) -> Response:
        """Variants of any experiments."""
        return Response(_report(request, None).as_json())


class Scalability(APIView):
    @documented("scalability", shapes.Curves, asks=Question)
    @needs(Role.READER)
    def get(self, request: Request, id: int) -> Response:
        return Response(scaling_json(_report(request, id)))


class History(APIView):
    @documented("history", shapes.History, asks=HistoryQuestion)
    @needs(Role.READER)
    def get(self, request: Request) -> Response:
        """One test across kernels, in version order."""
        return Response(asdict(history(HistoryQuestion.of(request.query_params.lists()))))
