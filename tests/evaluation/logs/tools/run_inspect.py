"""Runs Inspect around a scripted model. Each case is a folder."""

import random
from pathlib import Path

from inspect_ai import Epochs, Task, eval, eval_retry, score, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.log import ProvenanceData, edit_score, invalidate_samples, write_eval_log
from inspect_ai.model import ChatMessageUser, ModelOutput
from inspect_ai.scorer import (
    SampleScore,
    Score,
    ScoreEdit,
    accuracy,
    grouped,
    match,
    mean,
    metric,
    scorer,
    stderr,
)
from inspect_ai.solver import solver, system_message

SIZE = 8
script = {"seed": 0, "fails": ()}  # what the model does, which no log records

# One field at a time. The first kind makes another model, and the second a repeat.
OTHER = {
    "checkpoint": {"model_args": {"model_path": "ckpt-900"}},
    "url": {"model_base_url": "http://name:made-up@example.invalid:8001/v1"},
    "temperature": {"temperature": 0.7},
    "max_tokens": {"max_tokens": 64},
    "effort": {"reasoning_effort": "high"},
    "system": {"system_message": "Be brief."},
    "headers": {"extra_headers": {"x-route": "made-up"}},
    "token_limit": {"token_limit": 1000},
    "message_limit": {"message_limit": 9},
    "time_limit": {"time_limit": 600},
    "roles": {"model_roles": {"grader": "mockllm/judge"}},
    "metadata": {"metadata": {"step": 900}},
    "argument": {"task_args": {"style": "terse"}},
    "solver": {"solver": lambda: scripted(tries=3)},
    "prompt": {"solver": lambda: [system_message("Think first."), scripted()]},
}
SAME = {
    "again": {},
    "seed": {"seed": 7},
    "connections": {"max_connections": 2},
    "retries": {"max_retries": 1, "timeout": 99},
    "parallel": {"max_samples": 2},
    "logging": {"log_images": False, "log_buffer": 3},
    "device": {"model_args": {"device": "cpu", "batch_size": 4}},
    "key": {"model_args": {"hf_token": "made-up"}},
    "epochs": {"epochs": 2},
    "shuffle": {"sample_shuffle": 3},
    "archive": {"log_format": "eval"},
}
REDUCERS = "mean median mode majority max min at_least_2 pass_at_2 pass_k_2"


@solver
def scripted(tries=1):
    async def solve(state, generate):
        if state.sample_id in script["fails"]:
            raise RuntimeError("server busy")
        draw = random.Random(f"{script['seed']} {state.metadata['number']} {state.epoch}")
        state.output = ModelOutput.from_content("model", draw.choice(["ok", "ok", "no"]))
        return state

    return solve


@metric
def squared():
    def compute(scores: list[SampleScore]) -> float:
        return accuracy()(scores) ** 2

    return compute


@scorer(metrics={"*": [mean(), stderr()]})
def two_parts():
    async def grade(state, target):
        is_right = state.output.completion == "ok"
        return Score(value={"facts": 1.0 * is_right, "tone": 0.25 + is_right / 2})

    return grade


@scorer(metrics=[accuracy()])
def strict():
    async def grade(state, target):
        return Score(value="C" if state.metadata["number"] < 2 else "I")

    return grade


@task
def quiz(style="plain", subject="sums"):
    return Task(dataset=questions(subject), solver=scripted(), scorer=match())


def questions(subject="sums", order=range(SIZE), wrap=str):
    samples = [
        Sample(wrap(f"{subject} {i}?"), target="ok", metadata={"number": i, "passage": i // 2})
        for i in order
    ]
    return MemoryDataset(samples)


def custom(dataset=None, **options):
    parts = {"solver": scripted(), "scorer": match()} | options
    return Task(dataset=dataset or questions(), name="quiz", **parts)


def write_all(root, seed):
    """Returns each case's figures, in the order of its runs."""
    figures, draws = {}, random.Random(seed)

    def report(case, log):
        metrics = log.results.scores[0].metrics if log.results and log.results.scores else {}
        named = [metrics[x].value for x in ("accuracy", "all", "mean", "squared") if x in metrics]
        figures.setdefault(case, []).append(named[0] if named else None)
        return log

    def run(case, what=quiz, *, fails=(), is_new=True, **options):
        script.update(seed=draws.random() if is_new else script["seed"], fails=fails)
        if "solver" in options:
            options["solver"] = options["solver"]()
        defaults = {"model": "mockllm/a", "log_format": "json", "display": "none"}
        return report(case, eval(what, log_dir=str(root / case), **defaults | options)[0])

    def save_copy(case, log):
        original = Path(log.location)
        write_eval_log(report(case, log), original.with_stem("a-copy"))

    run("base")
    for kind, cases in (("other", OTHER), ("same", SAME)):
        for name, options in cases.items():
            run(f"{kind}-{name}", **options)
    for name in REDUCERS.split():
        run(f"figure-{name}", epochs=Epochs(5, name))
    run("figure-two_reducers", epochs=Epochs(3, ["max", "mean"]))
    run("figure-grouped", custom(metrics=[grouped(accuracy(), "passage")]))
    run("figure-spread_first", custom(metrics=[stderr(), accuracy()]))
    run("squared", custom(metrics=[squared()]))
    run("parts", custom(scorer=two_parts()))
    run("clustered", custom(metrics=[accuracy(), stderr(cluster="passage")]))
    run("errors", fails=(2, 5), fail_on_error=False)
    run("unscored", score=False)
    run("unscored")
    for model in ("mockllm/a", "mockllm/b"):
        for subject in ("sums", "words"):
            run("subjects", model=model, task_args={"subject": subject})

    # One model's results again, on questions in another order and in another format of log.
    wraps = {"chat": lambda x: [ChatMessageUser(content=x)], "long": lambda x: "Read. " * 1000 + x}
    for name, wrap in wraps.items():
        run(f"shuffled-{name}", custom(questions(wrap=wrap)))
        backwards = custom(questions(order=range(SIZE)[::-1], wrap=wrap))
        run(f"shuffled-{name}", backwards, is_new=False, model="mockllm/b", log_format="eval")

    failed = run("retry", fails=(6,), max_samples=1)
    script["fails"] = ()
    report("retry", eval_retry(failed, log_dir=str(root / "retry"), display="none")[0])
    log = run("rescored", log_format="eval")
    save_copy("rescored", score(log, strict(), action="overwrite", display="none"))
    log = run("edited")
    edit_score(log, 1, "match", ScoreEdit(value="P"))
    save_copy("edited", log)
    log = run("invalidated", log_format="eval")
    leaked = [sample.uuid for sample in log.samples[:3]]
    write_eval_log(invalidate_samples(log, leaked, ProvenanceData(author="test", reason="leaked")))
    return figures
