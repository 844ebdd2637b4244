from importlib import import_module

from django.apps import AppConfig


class BenchsiteConfig(AppConfig):
    name = "benchsite"

    def ready(self) -> None:
        import_module("benchsite.sign_ins")  # for its signal receiver
