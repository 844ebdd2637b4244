"""The routes for hosts, and for the commands that are registered to run on them."""

from typing import Any

from django.shortcuts import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from benchsite.access import Role, needs
from benchsite.api import shapes
from benchsite.api.base import page
from benchsite.api.endpoints import endpoint
from runs.models import Change, Host, Registered
from runs.validation import validate
from workers.hosts import registry
from workers.hosts.commands import register_command
from workers.runner.restore import restore_again

RUNNABLE = Host.objects.exclude(kind=Host.Kind.IMPORTED)


def as_json(host: Host) -> dict[str, Any]:
    problem = ""
    changed = []
    if hasattr(host, "reservation"):
        problem = host.reservation.problem
        changed = [change.what for change in Change.objects.filter(run=host.reservation.run_id)]
    return {
        "id": host.pk,
        "name": host.name,
        "kind": host.kind,
        "address": host.address,
        "port": host.port,
        "user": host.user,
        "allowed": host.allowed,
        "scratch_device": host.scratch_device,
        "scratch_identity": host.scratch_identity,
        "paused": host.paused,
        "key_changed": host.key_changed,
        "facts": host.facts,
        "checked_at": host.checked_at,
        "check_error": host.check_error,
        "out_of_service": problem,
        "changed": changed,
    }


def _command_json(command: Registered) -> dict[str, str]:
    return {"name": command.name, "line": command.line}


class Hosts(APIView):
    @endpoint("list_hosts", shapes.page_of(shapes.Host), **shapes.PAGING)
    @needs(Role.VIEWER)
    def get(self, request: Request) -> Response:
        return page(request, Host.objects.select_related("reservation"), as_json)

    @endpoint("add_host", {201: shapes.Host}, takes=registry.NewHost)
    @needs(Role.ADMINISTRATOR)
    def post(self, request: Request) -> Response:
        """Registers a host and checks it."""
        new = validate(registry.NewHost, request.data)
        return Response(as_json(registry.add(new)), 201)


class OneHost(APIView):
    @endpoint("get_host", shapes.Host)
    @needs(Role.VIEWER)
    def get(self, request: Request, id: int) -> Response:
        return Response(as_json(get_object_or_404(Host, pk=id)))

    @endpoint("change_host", shapes.Host, takes=registry.NewHost)
    @needs(Role.ADMINISTRATOR)
    def put(self, request: Request, id: int) -> Response:
        """Changes how it is reached, or accepts its new key. The name must be its own.

        A field that is left out stays as it is, and an empty one is cleared.
        """
        new = validate(registry.NewHost, request.data)
        get_object_or_404(Host, pk=id, name=new.name)
        return Response(as_json(registry.add(new, replace=True)))

    @endpoint("pause_host", shapes.Host, takes=shapes.Pause)
    @needs(Role.OPERATOR)
    def patch(self, request: Request, id: int) -> Response:
        paused = validate(shapes.Pause, request.data).paused
        host = get_object_or_404(Host, pk=id)
        return Response(as_json(registry.pause(host, paused)))

    @endpoint("delete_host", {204: None})
    @needs(Role.ADMINISTRATOR)
    def delete(self, request: Request, id: int) -> Response:
        """Deletes a host. Its results stay."""
        registry.remove(get_object_or_404(Host, pk=id))
        return Response(status=204)


class Check(APIView):
    @endpoint("check_host", shapes.Host)
    @needs(Role.OPERATOR)
    def post(self, request: Request, id: int) -> Response:
        host = get_object_or_404(RUNNABLE, pk=id)
        return Response(as_json(registry.check(host)))


class Allow(APIView):
    @endpoint("allow", shapes.Host, takes=shapes.Allowance)
    @needs(Role.ADMINISTRATOR)
    def post(self, request: Request, id: int) -> Response:
        """Sets all that runs may do to the host."""
        asked = validate(shapes.Allowance, request.data)
        host = get_object_or_404(Host, pk=id)
        return Response(as_json(registry.allow(host, asked.allowed, asked.scratch_device)))


class Restore(APIView):
    @endpoint("restore_host", {202: shapes.Host})
    @needs(Role.ADMINISTRATOR)
    def post(self, request: Request, id: int) -> Response:
        """Has a worker try again to restore a host that is out of service."""
        host = get_object_or_404(Host, pk=id)
        restore_again(host)
        return Response(as_json(host), 202)


class Copy(APIView):
    @endpoint("delete_copy", shapes.Host)
    @needs(Role.OPERATOR)
    def delete(self, request: Request, id: int, name: str) -> Response:
        """Deletes one of the copies of loaded data that the host's facts list."""
        host = get_object_or_404(Host, pk=id)
        return Response(as_json(registry.delete_copy(host, name)))


class Commands(APIView):
    @endpoint("list_commands", shapes.page_of(shapes.Registered), **shapes.PAGING)
    @needs(Role.VIEWER)
    def get(self, request: Request) -> Response:
        return page(request, Registered.objects.all(), _command_json)

    @endpoint("register_command", {201: shapes.Registered}, takes=shapes.Registered)
    @needs(Role.ADMINISTRATOR)
    def post(self, request: Request) -> Response:
        asked = validate(shapes.Registered, request.data)
        register_command(asked.name, asked.line)
        return Response(asked.model_dump(), 201)
