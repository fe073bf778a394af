"""The real `datasets` loader, on local folders and on a stand-in for the hub on loopback."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pyarrow
import pyarrow.parquet
import pytest

from harness import Options, UsageError, load_questions
from harness._core.errors import SourceUnavailable
from harness._tables.sources import CODEMMLU_SUBJECTS
from harness._tables.table import load_rows

COMMIT = "a" * 40


def write_parquet(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)


@pytest.fixture
def codemmlu(tmp_path, monkeypatch):
    """A folder in CodeMMLU's layout, with a training split that nothing should touch."""
    import datasets
    import huggingface_hub

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "arrow")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    folder = tmp_path / "site" / "Fsoft-AIC" / "CodeMMLU"
    configs = []
    for subject in CODEMMLU_SUBJECTS:
        extra = {"problem_description": "Add them."} if subject == "fill_in_the_middle" else {}
        rows = [
            {"task_id": f"{subject}{n}", "question": "Which?", "choices": ["x", "y"], "answer": key, **extra}
            for n, key in enumerate("AB")
        ]
        files = [{"split": split, "path": f"{subject}/{split}-*"} for split in ("train", "test")]
        write_parquet(folder / subject / "test-00000-of-00001.parquet", rows)
        write_parquet(folder / subject / "train-00000-of-00001.parquet", [rows[0] | {"task_id": "train"}])
        configs.append({"config_name": subject, "data_files": files})
    (folder / "README.md").write_text(f"---\nlicense: mit\nconfigs: {json.dumps(configs)}\n---\n")
    return folder


@pytest.mark.parametrize("card", [True, False])
def test_a_folder_in_the_hubs_layout_is_one_data_set_with_subjects(codemmlu, card):
    if not card:
        (codemmlu / "README.md").unlink()
    questions = {question.id: question for question in load_questions(codemmlu)}
    assert len(questions) == 18
    assert {(q.subject, q.section) for q in questions.values()} == {(name, "") for name in CODEMMLU_SUBJECTS}
    assert questions["fill_in_the_middle1"].text == "Add them.\n\nWhich?"
    assert questions["code_repair1"].answer == "B"
    assert len(load_questions(codemmlu, Options(flags={"subject": ("dbms-sql",)}))) == 2


def test_configs_and_splits_are_chosen_or_corrected(codemmlu, monkeypatch):
    monkeypatch.chdir(codemmlu.parents[1])
    assert [row["task_id"] for row in load_rows("hf:Fsoft-AIC/CodeMMLU:others:train")] == ["train"]
    assert [question.id for question in load_questions("codemmlu:others")] == ["others0", "others1"]
    for source, says in {
        "hf:Fsoft-AIC/CodeMMLU:other": "no config 'other'; did you mean others",
        "hf:Fsoft-AIC/CodeMMLU:others:tests": "no split 'tests'; did you mean test",
        "codemmlu:repair": "did you mean code_repair",
        "hf:CodeMMLU": "write hf:OWNER/NAME",
        "code_mmlu": "no such file or folder",
    }.items():
        with pytest.raises(UsageError, match=says):
            load_questions(source)
    with pytest.raises(UsageError, match="programming_syntax"):
        load_questions("codemmlu", Options(flags={"subject": ("history",)}))


def test_an_id_shared_by_two_subjects_keeps_both_questions(codemmlu):
    row = {"task_id": "others0", "question": "Another?", "choices": ["x", "y"], "answer": "A"}
    write_parquet(codemmlu / "dbms_sql" / "test-00000-of-00001.parquet", [row])
    options = Options(flags={"subject": ("others", "dbms_sql")})
    assert len({question.id for question in load_questions(codemmlu, options)}) == 3
    assert "1 id given twice, such as 'others0'" in options.notes[0]


def test_keys_declared_as_class_labels_need_no_base(codemmlu):
    import datasets

    table = datasets.Dataset.from_list([{"question": "Which?", "choices": ["x", "y", "z"], "answer": 1}])
    table = table.cast_column("answer", datasets.ClassLabel(names=["A", "B", "C"]))
    table.to_parquet(codemmlu / "others" / "test-00000-of-00001.parquet")
    assert [
        question.answer for question in load_questions(codemmlu, Options(flags={"subject": ("others",)}))
    ] == ["B"]


def test_a_script_data_set_is_unavailable(codemmlu, tmp_path, monkeypatch):
    (tmp_path / "old" / "ds").mkdir(parents=True)
    (tmp_path / "old" / "ds" / "ds.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    for source in ("old/ds", "hf:old/ds"):
        with pytest.raises(SourceUnavailable, match=r"ds: a script data set.*Parquet or JSONL"):
            load_questions(source)


def test_offline_with_nothing_downloaded_is_unavailable(codemmlu):
    with pytest.raises(SourceUnavailable, match="codemmlu: not downloaded yet"):
        load_questions("codemmlu")


class Hub(BaseHTTPRequestHandler):
    """As much of the hub's API as `datasets` uses, for the one data set in `server.folder`."""

    def log_message(self, *args):
        pass

    def answer(self):
        self.server.asked.append(self.path)
        url, root = urlsplit(self.path), self.server.folder
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        api, name, rest = unquote(url.path).partition("/datasets/Fsoft-AIC/CodeMMLU")
        _, verb, _, path = [*rest.split("/", 3), "", "", ""][:4]
        if not name:
            return self.send(b"{}", 404, "RepoNotFound")
        if not (root / path).exists():
            return self.send(b"{}", 404, "EntryNotFound")
        if not api:
            return self.send((root / path).read_bytes())
        if verb == "tree":
            files = (root / path).glob("**/*" if "recursive=true" in url.query.lower() else "*")
        elif verb == "paths-info":
            files = [root / path for path in parse_qs(body)["paths"] if (root / path).exists()]
        else:
            return self.send(json.dumps({"id": "Fsoft-AIC/CodeMMLU", "sha": COMMIT}).encode())
        entries = [
            {"type": "file" if file.is_file() else "directory", "size": file.stat().st_size, "oid": COMMIT}
            | {"path": file.relative_to(root).as_posix()}
            for file in files
        ]
        return self.send(json.dumps(entries).encode())

    do_GET = do_HEAD = do_POST = answer

    def send(self, body, status=200, error=""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("X-Error-Code", error)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)


# The hub client reads its address on import, so each run is a process, and one that cannot leave loopback.
RUN = """
import sys

def loopback_only(event, args):
    if event == "socket.getaddrinfo" and args[0] != "127.0.0.1":
        raise SystemExit(f"asked for {args[0]}")

sys.addaudithook(loopback_only)
from harness import UsageError, load_questions
for source in sys.argv[1:]:
    try:
        print([question.id for question in load_questions(source)])
    except UsageError as error:
        print(type(error).__name__, error)
"""


def test_a_download_serves_later_runs_without_the_network(codemmlu, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.folder, hub.asked = codemmlu, []
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        environ = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        environ |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path / "home")}
        environ |= {"HF_HUB_DISABLE_XET": "1", "no_proxy": "*"}

        def run(*sources, **more):
            command = [sys.executable, "-c", RUN, *sources]
            done = subprocess.run(command, env=environ | more, cwd=tmp_path, capture_output=True, text=True)
            assert done.stderr == ""
            return done.stdout.splitlines()

        try:
            first, unknown = run("codemmlu:others", "hf:no/such")
            assert first == "['others0', 'others1']"
            assert unknown.startswith("UsageError hf:no/such: not on the hub")
            assert not any("resolve" in path and "train-" in path for path in hub.asked)
            hub.asked.clear()
            shutil.rmtree(tmp_path / "home" / "datasets")
            assert run("codemmlu:others") == run("codemmlu:others", HF_HUB_OFFLINE="1") == [first]
            assert hub.asked == []
        finally:
            hub.shutdown()
    [unreachable] = run("hf:some/other")
    assert unreachable.startswith("SourceUnavailable hf:some/other: cannot be fetched from the hub")
