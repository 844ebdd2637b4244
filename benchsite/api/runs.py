"""The routes that list, store, annotate, cancel and retry runs."""

from django.shortcuts import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from benchsite.access import Role, needs
from benchsite.api import shapes
from benchsite.api.base import page
from benchsite.api.endpoints import endpoint
from benchsite.api.lists import RunFilter
from runs.annotating import RunNotes, annotate
from runs.importing.posted import PostedRun, store_posted
from runs.models import Run
from runs.reporting.exporting import run_detail, run_summary
from workers.plans.again import retry
from workers.plans.launch import cancel


class Runs(APIView):
    @endpoint("list_runs", shapes.page_of(shapes.Run), asks=RunFilter, **shapes.PAGING)
    @needs(Role.READER)
    def get(self, request: Request) -> Response:
        rows = Run.objects.filter(RunFilter.of(request.query_params.lists()).of_runs())
        rows = rows.select_related("variant", "host").defer("observed", "steps", "host__facts")
        return page(request, rows, run_summary)

    @endpoint("store_run", {201: shapes.Run, 200: shapes.Run}, takes=PostedRun)
    @needs(Role.OPERATOR)
    def post(self, request: Request) -> Response:
        """Stores a finished run. The same repetition with the same values again gives 200."""
        run, is_new = store_posted(request.data)
        if is_new:
            return Response(run_summary(run), 201)
        return Response(run_summary(run), 200)


class OneRun(APIView):
    @endpoint("get_run", shapes.RunDetail)
    @needs(Role.READER)
    def get(self, request: Request, id: int) -> Response:
        return Response(run_detail(get_object_or_404(Run, pk=id), request.user.is_authenticated))

    @endpoint("annotate_run", shapes.Run, takes=RunNotes)
    @needs(Role.OPERATOR)
    def patch(self, request: Request, id: int) -> Response:
        """Sets its notes, excludes it, or brings it back."""
        run = get_object_or_404(Run, pk=id)
        annotate(run, request.data)
        return Response(run_summary(run))


class Cancel(APIView):
    @endpoint("cancel_run", shapes.Cancelled)
    @needs(Role.OPERATOR)
    def post(self, request: Request, id: int) -> Response:
        run = Run.objects.get(pk=id)
        return Response({"cancelled": cancel(Run.objects.filter(pk=run.pk))})


class Retry(APIView):
    @endpoint("retry_run", shapes.Queued)
    @needs(Role.OPERATOR)
    def post(self, request: Request, id: int) -> Response:
        """Queues a failed run again, once."""
        run = get_object_or_404(Run, pk=id)
        queued = retry(Run.objects.filter(pk=run.pk))
        return Response(queued.as_json())
