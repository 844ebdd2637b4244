"""What became of the notices that the site sent."""

from django.db import models
from django.utils import timezone


class Delivery(models.Model):
    """How the last notice that went by one channel fared."""

    class Channel(models.TextChoices):
        EMAIL = "email"
        WEBHOOK = "webhook"

    channel = models.CharField(max_length=20, primary_key=True, choices=Channel.choices)
    at = models.DateTimeField(default=timezone.now)
    problem = models.TextField(blank=True)

    def __str__(self) -> str:
        notice = f"The last notice by {self.channel}, at {self.at:%Y-%m-%d %H:%M:%S} UTC,"
        if self.problem:
            return f"{notice} failed: {self.problem}"
        return f"{notice} was delivered."
