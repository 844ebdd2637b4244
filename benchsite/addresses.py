"""Keeps a write from being lost to a redirect. Clients follow a 301 with a GET, and no body."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.urls import is_valid_path


class KeepWrites:
    """Carries out a write whose address lacks its last slash, and sends others on unchanged."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if request.method in ("GET", "HEAD"):
            return self.get_response(request)
        if _lacks_its_slash(request.path_info):
            request.path += "/"
            request.path_info += "/"
        response = self.get_response(request)
        if response.status_code == 301:  # as from http to https
            response.status_code = 308
        return response


def _lacks_its_slash(path: str) -> bool:
    if path.endswith("/") or is_valid_path(path):
        return False
    return bool(is_valid_path(f"{path}/"))
