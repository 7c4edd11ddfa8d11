"""Split a log into fio's invocations, which may be text, JSON or both, and may be cumulative."""

import re
from typing import TYPE_CHECKING

from vmperf.readers.fio import text_output
from vmperf.readers.fio.jobs import CLIENT_TOTAL, TRUNCATED, Job, Run, Workload
from vmperf.readers.json_documents import decode_documents
from vmperf.readers.source import Source

if TYPE_CHECKING:
    from vmperf.readers.fio.json_output import Document

JSON_MARKER = '"fio version"'
_DOCUMENT_OPENING = re.compile(r"(?:\{\s*+)?" + JSON_MARKER)
_INTERRUPTED = "this fio run was interrupted by a signal. Set its length with --runtime."
_TOKEN = re.compile(
    r"""^[ \t]*+(?P<client><[^>\n]*>\ *)?(?:
        (?P<name>[^\n]{1,256}?):\ \((?:
            g=(?P<declared_group>\d{1,9})\):(?P<declaration>.*)
            |groupid=(?P<group>\d{1,9}),\ jobs=(?P<job_count>\d{1,9})\):\ err=\ *
             (?P<error>-?\d{1,9})\b(?:.*?pid=(?P<pid>\d+))?(?P<heading>.*))
        |(?:fio[-\ ])?(?P<version>\d\.\d+[\w.-]*)[ \t]*$
        |Starting\ (?P<started>\d{1,9}\ (?:process|thread).*)
        |hostname=.*?,\ fio=(?:fio-)?(?P<server_version>[\w.-]+)
        |(?P<cpu_job>[^\n]{1,256}?)(?:\ \(\w+\))?:\ ioengine=cpuio,
        |(?P<group_status>Run\ status\ group)
        |(?P<job_error>fio:\ pid=\d+,\ err=.*)
        |.*?(?P<signal>fio:\ terminating\ on\ signal))""",
    re.MULTILINE | re.VERBOSE,
)


class _Invocation:
    """What has been seen of one run. A JSON `document` takes precedence over text."""

    def __init__(self, position: int) -> None:
        self.run = Run(position)
        self.workloads: dict[tuple[str, int], Workload] = {}
        self.document: Document | None = None
        self.has_json = False
        self.headings: list[str] = []
        self.first_pid: str | None = None
        self.declared_counts: list[int] = []  # the fewest workers that each declaration starts
        self.started_count = 0
        self.is_client = False
        self.has_group_status = False
        self.has_job_error = False

    @property
    def has_report(self) -> bool:
        return self.has_json or self.has_group_status or bool(self.headings)


class _LogParser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.invocations: list[_Invocation] = []
        self.cpu_jobs: set[str] = set()  # a line of the engine replaces their declarations
        self.signal_position: int | None = None  # of a signal whose report has not yet followed

    def start_invocation(self, position: int) -> _Invocation:
        self.invocations.append(_Invocation(position))
        return self.invocations[-1]

    def get_invocation(self, position: int) -> _Invocation:
        return self.invocations[-1] if self.invocations else self.start_invocation(position)

    def apply_signal(self, has_report: bool) -> None:
        """Fail the run whose report follows a signal or, without a report, the one it killed."""
        if self.signal_position is not None:
            invocation = self.get_invocation(self.signal_position)
            if invocation.has_report and not has_report:
                invocation = self.start_invocation(self.signal_position)
            invocation.run.failure = _INTERRUPTED
            self.signal_position = None

    def add_document(self, position: int, document: "Document | None") -> None:
        invocation = self.get_invocation(position)
        earlier = invocation.document
        if invocation.has_report and not (
            earlier and document and document.is_continuation(earlier)
        ):
            invocation = self.start_invocation(position)
        invocation.document, invocation.has_json = document, True
        self.apply_signal(has_report=True)

    def add_text(self, start: int, end: int) -> None:
        if end - start <= 1:  # the line end after a document
            return
        tokens = list(_TOKEN.finditer(self.text, start, end))
        ends = [*(token.start() for token in tokens[1:]), end]
        for token, token_end in zip(tokens, ends, strict=False):
            body = self.text[token.end() : token_end]
            if token["signal"]:
                self.signal_position = token.start()
            elif token["cpu_job"]:
                self.cpu_jobs.add(token["cpu_job"])
            elif token["group"]:
                self.add_entry(token, body)
            elif token["declared_group"] or token["started"] or token["server_version"]:
                self.add_preamble(token, body)
            if not self.invocations:
                continue
            invocation = self.invocations[-1]
            invocation.has_group_status |= bool(token["group_status"])
            invocation.has_job_error |= bool(token["job_error"])
            if token["version"] and not invocation.has_report:
                invocation.run.version = token["version"]
            if not token["group"] and not invocation.has_json and text_output.has_statistics(body):
                invocation.run.failure = TRUNCATED

    def add_preamble(self, token: re.Match[str], body: str) -> None:
        self.apply_signal(has_report=False)
        invocation = self.get_invocation(token.start())
        if invocation.has_report or invocation.run.failure or _is_out_of_order(invocation, token):
            invocation = self.start_invocation(token.start())
        invocation.is_client |= bool(token["client"])
        if token["server_version"]:
            invocation.run.version = token["server_version"]
            return
        if token["started"]:
            invocation.started_count += sum(map(int, re.findall(r"\d{1,9}", token["started"])))
            if _has_surplus_declarations(invocation):
                self.invocations.insert(-1, _Invocation(invocation.run.position))
            return
        if not re.search(r"iodepth=\d", token["declaration"]):
            invocation.run.failure = TRUNCATED
        invocation.declared_counts.append(2 if body.lstrip().startswith("...") else 1)
        workload = text_output.parse_declaration(token["declaration"])
        key = (token["name"], int(token["declared_group"]))
        if invocation.workloads.setdefault(key, workload) != workload:
            invocation.workloads[key] = Workload()  # entries do not say which one they are

    def add_entry(self, token: re.Match[str], body: str) -> None:
        invocation = self.get_invocation(token.start())
        is_first_job = token["pid"] == invocation.first_pid
        if invocation.has_group_status and not invocation.is_client and not is_first_job:
            invocation = self.start_invocation(token.start())
        self.apply_signal(has_report=True)
        key = (token["name"], int(token["group"]))
        undeclared = Workload(engine="cpuio" if key[0] in self.cpu_jobs else None)
        job = Job(*key, invocation.workloads.get(key, undeclared), int(token["job_count"]))
        if int(token["error"]):
            job.failure = f"this fio job ended with error {token['error']}."
        if not text_output.fill_job(job, body) and not invocation.has_json:
            invocation.run.failure = TRUNCATED
        if job.name == CLIENT_TOTAL:
            return
        if not invocation.headings:
            invocation.first_pid = token["pid"]
        elif invocation.has_group_status and not invocation.is_client:
            # --status-interval: this report supersedes the earlier one.
            invocation.run.jobs, invocation.has_group_status = [], False
        invocation.headings.append(token[0])
        invocation.run.jobs.append(job)


def _has_surplus_declarations(invocation: _Invocation) -> bool:
    """Return True if a repeated declaration is that of an earlier run, which was truncated.

    fio allows two jobs of one name, but then starts a worker for each.
    """
    counts = invocation.declared_counts
    is_repeated = len(counts) > len(invocation.workloads) and not invocation.is_client
    return is_repeated and sum(counts) > invocation.started_count


def _is_out_of_order(invocation: _Invocation, token: re.Match[str]) -> bool:
    """Return True if a preamble line belongs before those that `invocation` already has."""
    if token["client"]:  # the lines of several servers interleave
        return False
    if not invocation.workloads or token["started"]:
        return bool(invocation.started_count)
    if token["server_version"] or invocation.started_count or invocation.run.version:
        return True
    return int(token["declared_group"]) < next(reversed(invocation.workloads))[1]


def parse_runs(source: Source) -> list[Run]:
    """Return the invocations in `source`, each with its final report."""
    parser = _LogParser(source.text)
    if not source.contains(JSON_MARKER, "{"):
        parser.add_text(0, len(source.text))
    else:
        from vmperf.readers.fio.json_output import Document

        segments = list(decode_documents(source, _DOCUMENT_OPENING, Document))
        if source.is_consumed and (document := segments[0].document):
            document.fill_run(run := Run(0))
            return [run]
        parser.add_text(0, segments[0].start)
        for segment in segments:
            parser.add_document(segment.start, segment.document)
            parser.add_text(segment.text_start, segment.end)
    parser.apply_signal(has_report=False)
    return [_finish_run(invocation) for invocation in parser.invocations]


def _finish_run(invocation: _Invocation) -> Run:
    run = invocation.run
    if invocation.document:
        invocation.document.fill_run(run)
        return run
    run.is_text = True
    rates = [x["throughput"] for job in run.jobs for x in job.values.values()]
    run.identity = (*invocation.headings, *rates)
    missing_count = invocation.started_count - sum(job.worker_count or 0 for job in run.jobs)
    if invocation.is_client and missing_count:
        run.failure = run.failure or (
            "the fio clients reported more or fewer jobs than they started. "
            "Use --output-format=json."
        )
    elif not invocation.has_group_status and (missing_count or not invocation.started_count):
        for job in run.jobs[-1:]:  # more of its clones may have followed
            job.failure = TRUNCATED
    elif missing_count > 0 and invocation.has_job_error and run.jobs:
        # A job that fails during setup has no entry.
        failure = "a fio job failed before it started."
        reported = {(job.name, job.group) for job in run.jobs}
        run.jobs += [
            Job(*key, workload, None, failure=failure)
            for key, workload in invocation.workloads.items()
            if key not in reported
        ] or [Job(job.name, job.group, job.workload, None, failure=failure) for job in run.jobs]
    return run
