import os

from django.core.wsgi import get_wsgi_application

from benchsite.buffering import Buffered

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "benchsite.settings")
application = get_wsgi_application()
buffered = Buffered(application)  # what `serve` runs
