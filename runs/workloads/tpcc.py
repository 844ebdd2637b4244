"""A TPC-C-like load by go-tpc, without think time. Also reads tpcc-mysql."""

import re
from urllib.parse import quote

from pydantic import Field

from runs.errors import BadInput
from runs.results import Cell, Format, Parsed, Result, Series
from runs.tool_output import NUMBER, columns, last, numbers, runs_in
from runs.validation import Whole
from runs.workloads.base import ENGINES, MIB, Command, Needs, Target, Timed, flags
from runs.workloads.connection import Dialect

TABLES = "warehouse district customer history new_order orders order_line stock item"
_TPMC = rf'tpmC"?: ?"?{NUMBER}"?[,}}]|(?<![\d.]){NUMBER} TpmC'
_NEW_ORDER = r"\[Summary] NEW_ORDER - .*?"
_SUMMARY = {
    "elapsed_s": rf"{_NEW_ORDER}Takes\(s\): {NUMBER},",
    "latency_avg_ms": rf"{_NEW_ORDER}Avg\(ms\): {NUMBER},",
    "latency_p95_ms": rf"{_NEW_ORDER} 95th\(ms\): {NUMBER},",
    "latency_p99_ms": rf"{_NEW_ORDER} 99th\(ms\): {NUMBER},",
}


class Tpcc(Timed):
    """Runs go-tpc's TPC-C. Its threads are terminals."""

    name = "tpcc"
    headline = "tpmc"
    tools = ("go-tpc",)
    data_options = ("warehouses",)

    warehouses: Whole = Field(1, ge=1, le=100_000, title="Warehouses")
    settle: bool = Field(True, title="Settle", description="After the load")

    def database_needs(self) -> Needs:
        return Needs(max(self.threads) + 1, 100 * max(self.threads))

    def load(self, target: Target, seed: int) -> list[Command]:
        # Its consistency check can take far longer than the load, and outlives its client.
        threads = f"--threads={min(self.warehouses, max(self.threads))}"
        db = target.db
        commands = []
        if db.dialect == Dialect.MYSQL and not db.address:
            user = "CREATE USER IF NOT EXISTS tpcc@localhost IDENTIFIED BY '@tcp()'"
            commands.append(db.sql(f"{user}; GRANT ALL ON bench.* TO tpcc@localhost"))
        commands.append(self._command(target, ["prepare", "--no-check", threads]))
        if db.engine == "innodb-compressed":
            for table in TABLES.split():
                commands.append(db.sql(f"ALTER TABLE {table} ENGINE={ENGINES[db.engine]}"))
        return commands

    def data_bytes(self) -> int:
        return (20 + 90 * self.warehouses) * MIB

    def command(self, cell: Cell, target: Target, seed: int, seconds: int) -> Command:
        options = {"threads": cell.threads, "time": f"{seconds}s", "interval": "1s"}
        return self._command(target, ["run", *flags(options)])

    def parse(self, output: str) -> Parsed:
        return parse(output)

    def _command(self, target: Target, words: Command) -> Command:
        """A go-tpc command line that connects to the run's database, and ends in `words`."""
        db = target.db
        wrapper = []
        options = {
            "host": db.address,
            "port": db.port,
            "user": db.user,
            "password": db.password,
            "db": "bench",
            "warehouses": self.warehouses,
        }
        # It has no option for a socket, but pastes these into its driver's connection string.
        if db.dialect == Dialect.POSTGRESQL:
            parameters = "sslmode=disable"
            if not db.address:
                options["host"] = '""'
                parameters += f"&host={quote(db.socket)}"
            options |= {"driver": "postgres", "conn-params": parameters}
        else:
            options["conn-params"] = "tls=false"  # else only a server that offers TLS pays for it
            if not db.address:  # this makes tpcc:@tcp()@unix(SOCKET:PORT)/bench
                options |= {"user": "tpcc", "host": f")@unix({db.socket}"}
                wrapper = ["sh", "-c", f'ln -sf "$0" "$0:{db.port}" && exec "$@"', db.socket]
        return [*wrapper, "go-tpc", "tpcc", *flags(options), *words]


def parse(text: str) -> Parsed:
    """Reads the output of go-tpc or tpcc-mysql: a result for each tpmC that it prints."""
    tool = "tpcc-mysql" if re.search(r"TpmC|TPC-C Load", text) else "go-tpc"
    parsed = Parsed(tool, [], tool=tool)
    for where, raw, run in runs_in(text, _TPMC):
        clients = int(last(r"\[connection]: (\d{1,9})", run) or 0)
        result = Result(
            "tpcc", clients or None, _metrics(run), series=_series(run), raw=raw, where=where
        )
        failures = _failures(run)
        if failures:
            result.remarks["errors"] = f"{failures} transactions failed"
        parsed.results.append(result)
    if not parsed.results:
        complaint = re.search(r"(?im)^.*(?:error|fail|panic).*", text)
        reason = complaint[0] if complaint else "it printed no tpmC"
        raise BadInput(f"{tool} failed: {reason}")
    return parsed


def _metrics(run: str) -> dict[str, float]:
    of_go_tpc, of_tpcc_mysql = re.findall(_TPMC, run)[-1]
    metrics = {"tpmc": float(of_go_tpc or of_tpcc_mysql)}
    metrics |= numbers(_SUMMARY, run)
    metrics |= numbers({"elapsed_s": r"\bin (\d{1,9}) sec\."}, run)
    return metrics


def _failures(run: str) -> int:
    """How many transactions failed. tpcc-mysql prints its counts twice, and we take the first."""
    counts = re.findall(r"\[Summary] \w+_ERR - .*?Count: (\d{1,18})", run)
    counts += re.findall(r"fl:(\d{1,18})", run.partition("<Raw Results2")[0])
    return sum(map(int, counts))


def _series(run: str) -> Series:
    return columns(_points_of_tpcc_mysql(run) or _points_of_go_tpc(run))


def _points_of_tpcc_mysql(run: str) -> list[dict[str, float]]:
    # "10, trx: 380, ..." or, in older versions, "10, 380(0):1.2|3.4, ...".
    counts = re.findall(r"\b(\d{1,9}), (?:trx: )?(\d{1,12})(?:, 95%|\(\d+\):)", run)
    if not counts:
        return []
    interval = int(counts[0][0])
    if not interval:
        return []
    return [{"second": int(second), "tpmc": int(count) * 60 / interval} for second, count in counts]


def _points_of_go_tpc(run: str) -> list[dict[str, float]]:
    pattern = rf"\[Current] NEW_ORDER - Takes\(s\): {NUMBER}, Count: \d+, TPM: {NUMBER},"
    points = []
    second = 0.0
    for interval, rate in re.findall(pattern, run):
        second += float(interval)
        points.append({"second": round(second, 1), "tpmc": float(rate)})
    return points


def _recognises(text: str) -> bool:
    return bool(re.search(r'tpmC"?: ?"?\d|\d +TpmC|TPC-C Load Generator|] NEW_ORDER', text))


WORKLOAD = Tpcc
FORMAT = Format("TPC-C", _recognises, parse)
