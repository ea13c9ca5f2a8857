"""Runs lm-evaluation-harness around a scripted model. Each case is a folder."""

import random

import datasets
from lm_eval import simple_evaluate
from lm_eval.api.model import LM
from lm_eval.api.registry import register_model
from lm_eval.loggers import EvaluationTracker
from lm_eval.tasks import TaskManager
from lm_eval.utils import simple_parse_args_string

SIZE = 8
script = {"seed": 0}  # what the model does, which no log records

# One field at a time. The first kind makes another model, and the second a repeat.
OTHER = {
    "revision": {"arguments": "revision=step900"},
    "dtype": {"arguments": "dtype=float16"},
    "url": {"arguments": "base_url=http://name:made-up@example.invalid:8001/v1"},
    "think": {"arguments": "think_end_token=</think>"},
    "length": {"arguments": "max_length=128"},
    "sampling": {"gen_kwargs": "temperature=0.7"},
    "system": {"system_instruction": "Be brief."},
    "chat": {"apply_chat_template": True},
    "shots": {"num_fewshot": 2},
    "description": {"task": {"description": "Think first. "}},
    "template": {"task": {"doc_to_text": "Q: {{text}}"}},
    "stop": {"task": {"generation_kwargs": {"until": ["."]}}},
    "version": {"task": {"metadata": {"version": 2}}},
}
SAME = {
    "again": {},
    "seeds": {"random_seed": 5, "numpy_random_seed": 6, "fewshot_random_seed": 7},
    "batch": {"batch_size": 4},
    "device": {"device": "cpu"},
    "serving": {"arguments": "num_concurrent=8,max_retries=1,seed=3"},
    "key": {"arguments": "api_key=made-up"},
    "bootstrap": {"bootstrap_iters": 10},
}


@register_model("scripted")
class Scripted(LM):
    tokenizer_name = "none"

    def __init__(self, **arguments):
        super().__init__()

    def _is_right(self, request):
        return random.Random(f"{script['seed']} {request.doc['text']}").random() < 0.6

    def generate_until(self, requests):
        return ["yes" if self._is_right(request) else "So no" for request in requests]

    def loglikelihood(self, requests):
        hits = [self._is_right(request) == ("yes" in request.args[1]) for request in requests]
        return [(-1.0 if is_hit else -5.0, is_hit) for is_hit in hits]

    def loglikelihood_rolling(self, requests):
        raise NotImplementedError

    def apply_chat_template(self, chat_history, add_generation_prompt=True):
        return " ".join(turn["content"] for turn in chat_history)

    def chat_template(self, chat_template=False):
        return "turns" if chat_template else None


def documents(size=SIZE, order=None, **_):
    rows = [{"text": f"Is {i} a number?", "order": order} for i in range(size)]
    return datasets.DatasetDict(test=datasets.Dataset.from_list(rows))


def quiz(**changes):
    return {
        "task": "quiz",
        "custom_dataset": documents,
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "{{text}}",
        "doc_to_target": "yes",
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    } | changes


def write_all(root, seed):
    """Returns each case's figures, in the order of its runs and tasks."""
    figures, draws = {}, random.Random(seed)

    def run(case, *tasks, task=None, model="a", arguments="", **options):
        script["seed"] = draws.random()
        tracker = EvaluationTracker(output_path=str(root / case))
        arguments = f"pretrained={model},{arguments}".rstrip(",")
        # As the command line makes it, but without indexing thousands of tasks for each run.
        manager = TaskManager(include_defaults=False, metadata=simple_parse_args_string(arguments))
        results = simple_evaluate(
            "scripted",
            arguments,
            list(tasks or [quiz(**task or {})]),
            evaluation_tracker=tracker,
            task_manager=manager,
            **{"bootstrap_iters": 0, "torch_random_seed": None} | options,
        )
        samples = results.pop("samples")
        tracker.save_results_aggregated(results=results, samples=samples)
        for name, reported in results["results"].items():
            tracker.save_results_samples(task_name=name, samples=samples[name])
            figures.setdefault(case, []).append(next(x for k, x in reported.items() if "," in k))

    run("base")
    for kind, cases in (("other", OTHER), ("same", SAME)):
        for name, options in cases.items():
            run(f"{kind}-{name}", **options)
    run("figure-limit", limit=5)
    choice = {"output_type": "multiple_choice", "doc_to_choice": ["yes", "no"], "doc_to_target": 0}
    run("figure-choice", quiz(**choice, metric_list=[{"metric": "acc"}]))
    run("f1", quiz(**choice, metric_list=[{"metric": "f1"}]))
    median = {"metric": "exact_match", "aggregation": "median", "higher_is_better": True}
    run("median", quiz(metric_list=[median]))
    run("prompts", *(quiz(task=f"quiz{i}", description=f"Style {i}. ") for i in range(3)))
    run("nested", quiz(), quiz(task="easy", dataset_kwargs={"size": 3}))
    run("apart", quiz(task="one"), arguments="revision=1")
    run("apart", quiz(task="two"), arguments="revision=2")
    for model in "ab":
        last_word = quiz(output_type="loglikelihood", metric_list=[{"metric": "perplexity"}])
        run("perplexity", last_word, model=model)
        run("choices", quiz(metadata={"order": model}), model=model)
    return figures
