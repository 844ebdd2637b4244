"""Published results that a new site starts with. The figures are their authors'."""

from pathlib import Path
from typing import NamedTuple

from runs.importing.files import import_files
from runs.models import Experiment, Watch


class Study(NamedTuple):
    file: str
    name: str
    credit: str
    baseline: str
    notes: str
    headline: str = ""


CALLAGHAN = "Mark Callaghan, Small Datum, January 2018"
NADGIR = "Neelakanth Nadgir, Sun, April 2009"
THREE_SERVERS = "Each kernel had a server to itself, one of three of the same model."

STUDIES = (
    Study(
        "meltdown-i3.csv",
        "The Meltdown fix and MySQL, Core i3",
        CALLAGHAN,
        "pti disabled",
        "The price of page table isolation (PTI) over 16 sysbench tests, on a cached InnoDB table "
        f"of 4 million rows. {THREE_SERVERS}",
    ),
    Study(
        "meltdown-i5.csv",
        "The Meltdown fix and MySQL, Core i5",
        CALLAGHAN,
        "pti disabled",
        f"The Core i3 study again, on a newer CPU. {THREE_SERVERS}",
    ),
    Study(
        "meltdown-storage.csv",
        "Kernels, mount options and storage",
        CALLAGHAN,
        "",
        "Random reads and writes with O_DIRECT from sysbench fileio, for three kernels on ext4 "
        "and XFS, with the write cache on and off.",
    ),
    Study(
        "meltdown-mariadb.csv",
        "The Meltdown fix and MariaDB, with and without PCID",
        "Jaime Crespo, January 2018",
        "unpatched",
        "MariaDB 10.1 loading a file and serving reads. The ± figures are the author's.",
        "qps",
    ),
    Study(
        "nehalem-scaling.csv",
        "MySQL on Nehalem, 1 to 48 threads",
        NADGIR,
        "",
        "How throughput grows with concurrency on two sockets, and where it stops.",
    ),
    Study(
        "nehalem-topology.csv",
        "MySQL on Nehalem, sockets and SMT",
        NADGIR,
        "",
        "What a second socket and hyper-threading each add.",
    ),
    Study(
        "io-schedulers.csv",
        "Linux IO schedulers under TPC-C",
        "Vadim Tkachenko, Percona",
        "cfq",
        "XtraDB with 100 warehouses, under each of four schedulers.",
    ),
    Study(
        "mariadb-versions.csv",
        "MariaDB from 10.2 to 12.1",
        "Mark Callaghan, November 2025, github.com/mdcallag/mytools",
        "",
        "Twenty releases under 31 sysbench tests, with 40 clients on a server of 48 cores, and "
        "one run of each. The server's configuration changes at 11.4.",
    ),
)


def load_studies() -> None:
    # Lists show the newest first.
    for study in reversed(STUDIES):
        experiment, new = Experiment.objects.get_or_create(
            name=study.name,
            defaults={
                "credit": study.credit,
                "baseline": study.baseline,
                "notes": study.notes,
                "metrics": [study.headline] if study.headline else [],
            },
        )
        if new:
            Watch.objects.create(experiment=experiment, is_a_study=True)
            import_files([Path(__file__).with_name(study.file)], study.name)
