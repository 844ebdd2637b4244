"""Stands between the site and its clients, which may read slowly or break off."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from wsgiref.types import InputStream, StartResponse, WSGIApplication, WSGIEnvironment
from wsgiref.util import FileWrapper

AT_ONCE = 16  # requests that are worked on; each of their threads keeps a database connection
CLIENTS = 256  # the server's own threads, which only wait and send
IN_MEMORY = 256 * 1024  # bytes of a response; a longer one waits in a temporary file


class WholeBody:
    """A request's body that fails if it ends early. Django would take the part for the whole."""

    def __init__(self, stream: InputStream) -> None:
        self.stream = stream
        self.readline = stream.readline

    def read(self, size: int) -> bytes:
        data = self.stream.read(size)  # Django never asks for more than Content-Length
        if len(data) < size:
            raise ConnectionError("the client broke off")
        return data


class Buffered:
    """A WSGI application that makes each response whole, before the client gets any of it."""

    def __init__(self, application: WSGIApplication) -> None:
        self.application = application
        self.workers = ThreadPoolExecutor(AT_ONCE)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> FileWrapper:
        environ["wsgi.input"] = WholeBody(environ["wsgi.input"])
        return self.workers.submit(self._respond, environ, start_response).result()

    def _respond(self, environ: WSGIEnvironment, start_response: StartResponse) -> FileWrapper:
        response = self.application(environ, start_response)
        with ExitStack() as on_failure:
            body = on_failure.enter_context(SpooledTemporaryFile(IN_MEMORY))
            try:
                for chunk in response:
                    body.write(chunk)
            finally:
                if hasattr(response, "close"):
                    response.close()
            on_failure.pop_all()  # the server closes the body, once it is sent
        body.seek(0)
        return FileWrapper(body, IN_MEMORY)
