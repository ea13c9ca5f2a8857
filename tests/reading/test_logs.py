"""Logs with the fields that lm-evaluation-harness 0.4.13 and Inspect 0.3.298 write."""

import json
import sys
import zipfile

import pytest

import pacbound as pb

if sys.version_info >= (3, 14):
    zstd_zipfile = zipfile
else:
    from backports.zstd import zipfile as zstd_zipfile


def lm_eval(folder, model, second, tasks, filters=("none",), salt="", arguments="", higher=True):
    """`tasks` has each task's accuracies. Every filter after the first gets them all wrong."""
    time, folder = f"2026-01-01T00-00-{second:02}.123456", folder / model.replace("/", "__")
    folder.mkdir(exist_ok=True)
    summary = {
        "model_name": model,
        "config": {"model": "hf", "model_args": f"pretrained={model},{arguments}"},
        "higher_is_better": {task: {"acc": higher} for task in tasks},
    }
    (folder / f"results_{time}.json").write_text(json.dumps(summary))
    for task, values in tasks.items():
        lines = [
            {"doc_id": i, "doc": {"topic": i // 2}, "doc_hash": f"{task}{i}{salt}", "filter": kept}
            | {"metrics": ["acc", "bleu"], "acc": value * (kept == filters[0]), "bleu": ["a", "b"]}
            for kept in filters
            for i, value in enumerate(values)
        ]
        (folder / f"samples_{task}_{time}.jsonl").write_text("\n".join(map(json.dumps, lines)))


def test_an_example_is_its_task_and_id(tmp_path):
    lm_eval(tmp_path, "org/a", 1, {"arc_easy": [1, 0], "gsm8k": [1, 1, 0]})
    lm_eval(tmp_path, "org/b", 2, {"arc_easy": [0, 0]})
    lm_eval(tmp_path, "org/b", 3, {"gsm8k": [0, 1, 1]})
    sample = pb.read(tmp_path)
    assert (sample.names, sample.scores) == (["org/a", "org/b"], True)
    assert sample.examples[1:3] == [("arc_easy", 1), ("gsm8k", 0)]
    assert sample.values.T.tolist() == [[1, 0, 1, 1, 0], [0, 0, 0, 1, 1]]
    assert pb.certify(sample).empirical_score == pytest.approx(0.6)
    assert "the 2 tasks are one random sample" in pb.certify(sample).statement
    assert pb.read(tmp_path, group="task").assumptions == ()
    assert pb.read(tmp_path, group="task").groups == ["arc_easy"] * 2 + ["gsm8k"] * 3
    assert pb.read(tmp_path, group="topic").groups == list("00001")
    assert pb.read(next(tmp_path.glob("org__a/results*"))).shape == (5, 1)


def test_filters_are_listed_and_never_averaged(tmp_path):
    lm_eval(tmp_path, "a", 1, {"gsm8k": [1, 0, 1]}, ["strict", "loose"])
    for value in (None, "acc", "f1"):
        with pytest.raises(ValueError, match=r"'acc,strict', 'acc,loose'.*value='acc,strict'"):
            pb.read(tmp_path, value=value)
    assert pb.read(tmp_path, value="acc,strict").values.ravel().tolist() == [1, 0, 1]
    assert pb.read(tmp_path, value="loose").values.sum() == 0


def test_other_documents_are_refused(tmp_path):
    lm_eval(tmp_path, "a", 1, {"gsm8k": [1, 0]})
    lm_eval(tmp_path, "b", 2, {"gsm8k": [1, 0]}, salt="edited")
    with pytest.raises(ValueError, match=r"the example 0 of 'gsm8k' has one doc_hash in .*line 1"):
        pb.read(tmp_path)


def test_runs_are_repeats_only_under_the_same_settings(tmp_path):
    lm_eval(tmp_path, "a", 1, {"t": [1, 0]}, arguments="revision=1,api_key=one")
    lm_eval(tmp_path, "a", 2, {"t": [0, 0]}, arguments="revision=1,api_key=two")
    lm_eval(tmp_path, "a", 3, {"t": [1, 1]}, arguments="revision=2")
    sample = pb.read(tmp_path)
    assert sample.names == ["a (revision=1)", "a (revision=2)"]
    assert sample.values.T.tolist() == [[0.5, 0], [1, 1]]


@pytest.mark.parametrize("setting", ["minimax_api_key", "HF_TOKEN", "header", "max_retries"])
def test_secrets_and_plumbing_stay_out_of_names(tmp_path, setting):
    for run in (1, 2):
        lm_eval(tmp_path, "a", run, {"t": [1, 0]}, arguments=f"{setting}={run}")
    assert pb.read(tmp_path).names == ["a"]


@pytest.mark.parametrize("setting", ["max_tokens", "tokenizer", "add_bos_token", "max_length"])
def test_settings_that_change_the_model_tell_runs_apart(tmp_path, setting):
    for run in (1, 2):
        lm_eval(tmp_path, "a", run, {"t": [1, 0]}, arguments=f"{setting}={run}")
    assert pb.read(tmp_path).names == [f"a ({setting}=1)", f"a ({setting}=2)"]


def test_a_metric_may_be_a_loss(tmp_path):
    lm_eval(tmp_path, "a", 1, {"t": [1, 0]}, higher=False)
    assert pb.read(tmp_path).scores is False
    with pytest.raises(ValueError, match="lower is better"):
        pb.read(tmp_path, scores=True)


@pytest.fixture(params=["json", "deflate", "zstd", "no summaries"])
def inspect_log(request, tmp_path):
    def write(model, epochs, status="success", planned=(), text="question"):
        samples = [
            {"id": i, "epoch": epoch, "input": f"{text} {i}"}
            | {"scores": None if value is None else {"match": {"value": value}}}
            for epoch, values in enumerate(epochs, 1)
            for i, value in enumerate(values, 1)
        ]
        spec = {"task": "quiz", "model": model, "dataset": {"sample_ids": list(planned)}}
        header = {"version": 2, "status": status, "eval": spec}
        if request.param == "json":
            (path := tmp_path / f"{model}.json").write_text(
                json.dumps(header | {"samples": samples})
            )
            return path
        members = {f"samples/{s['id']}_epoch_{s['epoch']}.json": s for s in samples}
        members |= {"header.json": header}
        members |= {} if request.param == "no summaries" else {"summaries.json": samples}
        method = zstd_zipfile.ZIP_ZSTANDARD if request.param == "zstd" else zipfile.ZIP_DEFLATED
        with zstd_zipfile.ZipFile(path := tmp_path / f"{model}.eval", "w", method) as archive:
            for name, content in members.items():
                archive.writestr(name, json.dumps(content))
        return path

    return write


def test_grades_and_epochs(inspect_log, tmp_path):
    inspect_log("a", ["CIPN", "CCII"])
    inspect_log("b", [[True, 0.25, "yes", "0"]])
    empty = inspect_log("c", [])
    sample = pb.read(tmp_path)
    assert (sample.names, sample.scores) == (["a", "b"], True)
    assert sample.values.T.tolist() == [[1, 0.5, 0.25, 0], [1, 0.25, 1, 0]]
    assert any(note.startswith(f"{empty.name} was skipped") for note in sample.notes)
    with pytest.raises(ValueError, match="holds no samples"):
        pb.read(empty)


def test_failed_and_unreached_samples_are_gaps(inspect_log):
    path = inspect_log("a", [["C", None, "C"]], "cancelled", range(1, 6))
    with pytest.raises(ValueError, match=r"sample 2, epoch 1 is empty.*3 of the 5 results"):
        pb.read(path)
    assert pb.read(path, missing="worst").values.ravel().tolist() == [1, 0, 1, 0, 0]


def test_what_cannot_be_joined_or_scored(inspect_log):
    first = inspect_log("a", ["CI"])
    with pytest.raises(ValueError, match="has one input in"):
        pb.read([first, inspect_log("b", ["CI"], text="riddle")])
    with pytest.raises(ValueError, match="the result 'A', which is no number"):
        pb.read(inspect_log("c", ["CA"]))
    parts = inspect_log("d", [[{"tone": "C", "facts": 0.5}]])
    with pytest.raises(ValueError, match="'match,tone', 'match,facts'"):
        pb.read(parts)
    assert pb.read(parts, value="facts").values.item() == 0.5


def test_a_log_of_another_shape_is_named(tmp_path):
    (tmp_path / "log.json").write_text('{"eval": {"task": "t", "model": "m"}, "samples": [1]}')
    with pytest.raises(ValueError, match="not laid out as Inspect writes it"):
        pb.read(tmp_path / "log.json")
