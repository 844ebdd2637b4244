"""The pages for errors. The API gets the same messages as JSON."""

from http import HTTPStatus

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string


def error_page(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message, "fields": {}}, status=status)
    context = {"title": HTTPStatus(status).phrase.capitalize(), "message": message}
    if "HX-Request" in request.headers:
        return HttpResponse(render_to_string("parts/error.html", context), status=status)
    if status == 500:  # without the request, since the database may be what failed
        return HttpResponse(render_to_string("error.html", context), status=status)
    return render(request, "error.html", context, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    advice = {
        "DisallowedHost": "This site does not answer to that name: set BENCHSITE_URL.",
        "RequestDataTooBig": "The request is over the limit of 16 MiB.",
    }
    return error_page(request, 400, advice.get(type(exception).__name__, "It could not be read."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 404, "There is nothing at this address. It may have been deleted.")


def server_error(request: HttpRequest) -> HttpResponse:
    return error_page(request, 500, "benchsite failed. The cause is in the server's log.")
