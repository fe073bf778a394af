"""A file for each batch job, written before the job is sent and kept until its replies are recorded."""

import json
import secrets
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from harness._broker.recordings import Recordings, model_slug
from harness._config.settings import Settings
from harness._core.errors import UsageError
from harness._core.files import write_text
from harness._core.parts import ToolSpec
from harness._core.records import plain, restore
from harness._core.text import plural
from harness._core.types import Message, Model, Request

FORMAT = 1


@dataclass(frozen=True, slots=True)
class JobLine:
    """A request without its model, whose address may hold a password."""

    case: str
    messages: tuple[Message, ...]
    sample: int
    tools: tuple[ToolSpec, ...]
    output_schema: str

    @classmethod
    def of(cls, request: Request, case: str) -> "JobLine":
        return cls(case, request.messages, request.sample, request.tools, request.output_schema)

    def request(self, model: Model) -> Request:
        return Request(model, self.messages, self.sample, tools=self.tools, output_schema=self.output_schema)


@dataclass(eq=False)
class Job:
    model: str  # its id
    token: str = field(default_factory=lambda: secrets.token_hex(6))  # ends each `custom_id`
    id: str = ""  # the provider's; empty until it has answered, though it may have taken the job
    file: str = ""
    sent: str = ""
    size: int = 0
    command: str = ""
    refreshed_since: str = ""  # when the --refresh that sent it began
    lines: dict[str, JobLine] = field(default_factory=dict)  # by key: those that are not yet recorded


class Journal:
    """The jobs of the models that this run may ask."""

    def __init__(
        self,
        settings: Settings,
        live: Mapping[str, Model | None],
        test_args: Sequence[str],
        recordings: Recordings,
    ) -> None:
        self.settings, self.recordings, self._live, self._test_args = settings, recordings, live, test_args
        self.folder = recordings.root / ".batches"
        self.wanted: dict[Job, Model] = {}  # those that hold a reply which this run needs
        self._started = _now()

    def holding(self, key: str, model: Model) -> Job | None:
        job = next((job for job in self._jobs if key in job.lines), None)
        if job:
            self.wanted.setdefault(job, model)
        return job

    @cached_property
    def refreshed_since(self) -> str:
        """The same `--batch --refresh`, run again, goes on: what its earlier rounds brought is fresh."""
        return min(
            (
                job.refreshed_since
                for job in self._jobs
                if job.refreshed_since and job.command == self._command
            ),
            default="",
        )

    def read_again(self) -> bool:
        """Another command may have sent or collected a job since. Says whether there was or is any."""
        before = vars(self).get("_jobs")
        self.wanted.clear()
        for name in ("_jobs", "refreshed_since"):
            vars(self).pop(name, None)
        return bool(self._jobs or before)

    def add(self, job: Job, model: Model) -> None:
        job.sent, job.size, job.command = _now(), len(job.lines), self._command
        if self.settings.refresh:
            job.refreshed_since = self.refreshed_since or self._started
        write_text(self.folder / ".gitignore", "*\n")
        self.save(job)
        self._jobs.append(job)
        self.wanted[job] = model

    def save(self, job: Job) -> None:
        write_text(self.path(job), json.dumps({"format": FORMAT, **plain(job)}))

    def end(self, job: Job) -> None:
        """Its file stays until the run ends, for `refreshed_since`."""
        job.lines = {}
        self.save(job)

    def close(self) -> None:
        for job in vars(self).get("_jobs", ()):
            with suppress(OSError, UsageError):
                if not job.lines:
                    self.path(job).unlink()
                elif job not in self.wanted and job.refreshed_since and job.command == self._command:
                    job.refreshed_since = ""  # or the next --refresh would take this one's replies
                    self.save(job)

    def notes(self) -> list[str]:
        waiting: dict[str, int] = {}
        for job in (job for job in vars(self).get("_jobs", ()) if job.lines):
            waiting[job.command] = waiting.get(job.command, 0) + len(job.lines)
        return [
            f"batch jobs still hold {plural(count, 'request')}, not yet counted as paid; "
            f"collect them with: {command}"
            for command, count in waiting.items()
        ]

    def path(self, job: Job) -> Path:
        return self.folder / f"{model_slug(job.model)}.{job.token}.json"

    @cached_property
    def _command(self) -> str:
        settings = self.settings
        names = [*settings.named("What is asked"), "recordings", "refresh", "batch"]
        return shlex.join(["pytest", *self._test_args, *settings.arguments(names, shown=True)])

    @cached_property
    def _jobs(self) -> list[Job]:
        jobs = []
        asked = {model.id: model for model in self._live.values() if model}
        for id_, model in asked.items():
            for job in map(_read, sorted(self.folder.glob(f"{model_slug(id_)}.*.json"))):
                if job and job.model == id_:
                    # A run that was killed while it collected has recorded some.
                    job.lines = {
                        key: line
                        for key, line in job.lines.items()
                        if not self.recordings.get(model, key, since=job.sent)
                    }
                    jobs.append(job)
        return jobs


def _read(path: Path) -> Job | None:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise UsageError(f"{path}: a batch job in format {stored['format']}; upgrade pytest-llm-bench")
        job = restore(Job, stored)
        datetime.fromisoformat(job.sent)
        return job
    except FileNotFoundError:  # another command has just collected it
        return None
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        raise UsageError(
            f"{path}: this note of a batch job cannot be read; delete it to ask again, which may pay twice"
        ) from None


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
