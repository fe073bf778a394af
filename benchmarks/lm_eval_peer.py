"""The same questions through lm-eval's Python API, with its cache and its samples written out."""

import json
import os
import sys
from pathlib import Path
from typing import Any


def main(url: str, data: str, folder: Path, concurrency: int) -> None:
    os.environ |= {"HF_HOME": str(folder / "hub"), "HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"}
    from lm_eval import simple_evaluate
    from lm_eval.tasks import TaskManager

    options = "{% for choice in choices %}{{ 'ABCD'[loop.index0] }}. {{ choice }}\n{% endfor %}"
    task: dict[str, Any] = {
        "task": "questions",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": data}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "{{ question }}\n" + options + 'End with "ANSWER:" and the letter.',
        "doc_to_target": "answer",
        "generation_kwargs": {"until": [], "do_sample": False},
        "filter_list": [
            {
                "name": "letter",
                "filter": [
                    {"function": "regex", "regex_pattern": "ANSWER: ([A-D])"},
                    {"function": "take_first"},
                ],
            }
        ],
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    }
    run = simple_evaluate(
        model="local-chat-completions",
        model_args={"model": "stub", "base_url": f"{url}/chat/completions", "num_concurrent": concurrency},
        tasks=[task],
        task_manager=TaskManager(include_defaults=False),  # its fastest start: no index of bundled tasks
        apply_chat_template=True,
        use_cache=str(folder / "peer-cache"),
        log_samples=True,
    )
    score = run["results"]["questions"]["exact_match,letter"]
    (folder / "peer.json").write_text(json.dumps({"scores": [{"score": score}], "run": run}, default=str))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), int(sys.argv[4]))
