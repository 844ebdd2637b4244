import json
from argparse import ArgumentParser
from typing import Any

from benchsite.management import base
from runs.models import Experiment
from runs.reporting.comparing import report
from runs.reporting.explaining import CellQuestion, Explanation
from runs.reporting.printing import caveats
from runs.results import Cell


class Command(base.Command):
    help = "Lists what moved together with one cell's result."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        base.add_flags(parser, CellQuestion)
        parser.add_argument("--format", choices=["text", "json"], default="text")

    def handle(self, *_: Any, name: str, **options: Any) -> None:
        asked = CellQuestion.of(options)
        about = Explanation(report(Experiment.named(name), asked), Cell(asked.test, asked.threads))
        if options["format"] == "json":
            return self.stdout.write(json.dumps(about.as_json(), indent=2))
        lines = about.limits + _findings(about) + _profiles(about)
        lines = lines or ["There is no telemetry of two variants to compare."]
        self.stdout.write("\n".join(lines + caveats(about.report)))


def _findings(about: Explanation) -> list[str]:
    comparison = about.report.comparison
    by_title = {}
    for variant, findings in about.findings.items():
        by_title[f"{variant}, against {comparison.against[variant]}:"] = findings
    if about.with_threads:
        by_title[f"{comparison.variants[0]}, against {about.fewest}:"] = about.with_threads
    lines = []
    for title, findings in by_title.items():
        lines.append(title)
        lines += [f"  {finding.text} [{finding.certainty}]" for finding in findings]
    return lines


def _profiles(about: Explanation) -> list[str]:
    lines = []
    for profile in about.profiles:
        whose = f"{about.names[profile.run_id]} on {about.hosts[profile.run_id]}"
        lines.append(f"Profile {profile.pk}: {profile.kind} of {whose}. {profile.note}")
    return lines
