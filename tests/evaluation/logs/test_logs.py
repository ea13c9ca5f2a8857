"""Logs with the fields that lm-evaluation-harness 0.4.13 and Inspect 0.3.298 write."""

import json
import sys
import tracemalloc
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
        "n-samples": {task: {"effective": len(tasks[task])} for task in tasks},
    }
    (folder / f"results_{time}.json").write_text(json.dumps(summary), encoding="utf-8")
    for task, values in tasks.items():
        lines = [
            {"doc_id": i, "doc": {"topic": i // 2}, "doc_hash": f"{task}{i}{salt}", "filter": kept}
            | {"metrics": ["acc", "bleu"], "acc": value * (kept == filters[0]), "bleu": ["a", "b"]}
            for kept in filters
            for i, value in enumerate(values)
        ]
        (folder / f"samples_{task}_{time}.jsonl").write_text(
            "\n".join(map(json.dumps, lines)), encoding="utf-8"
        )


def restate(folder, fields):
    (path,) = folder.glob("*/results*")
    path.write_text(json.dumps(json.loads(path.read_bytes()) | fields), "utf-8")


def keep_lines(folder, kept):
    (path,) = folder.glob("*/samples*")
    path.write_bytes(b"\n".join(path.read_bytes().splitlines()[kept]))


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
    with pytest.raises(ValueError, match=r"the example 0 of 'gsm8k' has one content in .*line 1"):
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
    with pytest.raises(ValueError, match="lower is better; pass scores=False"):
        pb.read(tmp_path, scores=True)


@pytest.fixture(params=["json", "deflate", "zstd", "no summaries"])
def inspect_log(request, tmp_path):
    def write(
        model,
        epochs,
        status="success",
        planned=(),
        text="question {}",
        name="",
        target="",
        results=None,
        **others,
    ):
        samples = [
            {"id": i, "epoch": epoch, "input": text.format(i), "target": target.format(i)}
            | {"scores": None if value is None else {"match": {"value": value}}}
            for epoch, values in enumerate(epochs, 1)
            for i, value in enumerate(values, 1)
        ]
        spec = {"task": "quiz", "model": model, "dataset": {"sample_ids": list(planned)}}
        header = {"version": 2, "status": status, "eval": spec | others, "results": results}
        if request.param == "json":
            (path := tmp_path / f"{name or model}.json").write_text(
                json.dumps(header | {"samples": samples}), encoding="utf-8"
            )
            return path
        members = {f"samples/{s['id']}_epoch_{s['epoch']}.json": s for s in samples}
        members |= {"header.json": header}
        members |= {} if request.param == "no summaries" else {"summaries.json": samples}
        method = zstd_zipfile.ZIP_ZSTANDARD if request.param == "zstd" else zipfile.ZIP_DEFLATED
        with zstd_zipfile.ZipFile(
            path := tmp_path / f"{name or model}.eval", "w", method
        ) as archive:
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
    with pytest.raises(ValueError, match="has one content in"):
        pb.read([first, inspect_log("b", ["CI"], text="riddle {}")])
    with pytest.raises(ValueError, match="the result 'A', which is no number"):
        pb.read(inspect_log("c", ["CA"]))
    parts = inspect_log("d", [[{"tone": "C", "facts": 0.5}]])
    with pytest.raises(ValueError, match="'match,tone', 'match,facts'"):
        pb.read(parts)
    assert pb.read(parts, value="facts").values.item() == 0.5


def test_a_log_of_another_shape_is_named(tmp_path):
    (tmp_path / "log.json").write_text(
        '{"eval": {"task": "t", "model": "m"}, "samples": [1]}', encoding="utf-8"
    )
    with pytest.raises(ValueError, match="not laid out as Inspect writes it"):
        pb.read(tmp_path / "log.json")


@pytest.mark.parametrize(
    "setting",
    ["server=localhost:800{}", "my_token=abc{}", "proxy=http://host/{}", "x=sk-abcdefgh{}"],
)
def test_a_setting_that_may_be_private_tells_runs_apart_unprinted(tmp_path, setting):
    for run in (1, 2):
        lm_eval(tmp_path, "a", run, {"t": [1, 0]}, arguments=setting.format(run))
    name = setting.partition("=")[0]
    assert pb.read(tmp_path).names == [f"a ({name}=#1)", f"a ({name}=#2)"]


def test_a_log_without_its_results_file_states_no_direction(tmp_path):
    lm_eval(tmp_path, "a", 1, {"t": [1, 0]}, higher=False)
    next(tmp_path.glob("a/results*")).unlink()
    assert pb.read(tmp_path).scores is None
    assert "no log was cut short" in pb.certify(pb.read(tmp_path), scores=False).statement
    assert pb.read(tmp_path, scores=False).scores is False


def test_a_whole_log_is_checked_against_its_figure(tmp_path):
    lm_eval(tmp_path, "a", 1, {"t": [1, 0]})
    restate(tmp_path, {"results": {"t": {"acc,none": 0.3}}})
    with pytest.raises(ValueError, match=r"states acc,none = 0.3, but .* give 0.5"):
        pb.read(tmp_path)


@pytest.mark.parametrize("per_example_mean", [False, True])
@pytest.mark.parametrize(
    ("filters", "kept"),
    [(["none"], slice(55)), (["none"], slice(45, None)), (["x", "none"], slice(155))],
)
def test_what_a_cut_log_lacks_is_a_gap(tmp_path, filters, kept, per_example_mean):
    lm_eval(tmp_path, "a", 1, {"t": [1] * 50 + [0] * 50}, filters)
    restate(tmp_path, {"results": {"t": {"acc,none": 0.5}}})
    keep_lines(tmp_path, kept)
    options = {"value": "acc,none", "per_example_mean": per_example_mean}
    with pytest.raises(ValueError, match="45 of the 100 results are missing"):
        pb.read(tmp_path, **options)
    filled = pb.read(tmp_path, missing="worst", **options)
    assert sorted(filled.examples) == [("t", id_) for id_ in range(100)]
    assert pb.certify(filled).score_bound < 0.5
    dropped = pb.read(tmp_path, missing="drop-examples", **options)
    assert dropped.shape == (55, 1)
    assert "unrelated to the results" in pb.certify(dropped).statement


def test_a_log_that_ends_within_a_line(tmp_path):
    lm_eval(tmp_path, "a", 1, {"t": [1, 1, 1]})
    (path,) = tmp_path.glob("a/samples*")
    path.write_bytes(path.read_bytes()[:-9])
    assert pb.read(tmp_path, missing="worst").values.ravel().tolist() == [1, 1, 0]
    restate(tmp_path, {"n-samples": {}})
    with pytest.raises(ValueError, match="line 3 is not valid JSON"):
        pb.read(tmp_path, missing="worst")


def test_the_clusters_of_a_cut_log(tmp_path):
    lm_eval(tmp_path, "a", 1, {"t": [1] * 6})
    keep_lines(tmp_path, slice(3))
    assert pb.read(tmp_path, group="task", missing="worst").groups == ["t"] * 6
    with pytest.raises(ValueError, match="'topic' is unknown; pass missing='drop-examples'"):
        pb.read(tmp_path, group="topic", missing="worst")
    assert pb.read(tmp_path, group="topic", missing="drop-examples").groups == list("001")


@pytest.mark.parametrize("plan", [{"planned": range(1, 5)}, {"results": {"total_samples": 8}}])
def test_what_a_finished_inspect_log_lacks_is_a_gap(inspect_log, plan):
    path = inspect_log("a", ["CCC", "CC"], config={"epochs": 2}, **plan)
    with pytest.raises(ValueError, match="2 of the 4 results are missing"):
        pb.read(path)
    assert pb.read(path, missing="worst").values.ravel().tolist() == [1, 1, 0.5, 0]


@pytest.mark.parametrize(("original", "is_limited"), [(2, False), (1319, True)])
def test_a_limit_is_an_assumption(tmp_path, original, is_limited):
    lm_eval(tmp_path, "a", 1, {"t": [1, 0]})
    restate(tmp_path, {"n-samples": {"t": {"original": original, "effective": 2}}})
    assert ("a run was limited" in pb.certify(pb.read(tmp_path)).statement) == is_limited


@pytest.mark.parametrize(
    ("config", "is_assumed"),
    [
        ({"limit": 2}, True),
        ({"limit": 2, "sample_shuffle": 0}, False),
        ({"limit": 2, "sample_shuffle": False}, True),
        ({"sample_id": [1, 2], "sample_shuffle": 7}, True),
    ],
)
def test_a_limit_after_a_shuffle_is_none(inspect_log, config, is_assumed):
    path = inspect_log("a", ["CI"], dataset={"samples": 9, "sample_ids": [1, 2]}, config=config)
    assert bool(pb.read(path).assumptions) == is_assumed


def stopped(*attempts):
    stops = [{"id": id_, "epoch": epoch} for id_, epoch in attempts]
    return {"early_stopping": {"manager": "ahead", "early_stops": stops}}


@pytest.mark.parametrize(
    "options", [{}, {"missing": "drop-examples"}, {"repeats": "first"}, {"per_example_mean": True}]
)
def test_a_run_that_stopped_on_its_results_is_refused(inspect_log, options):
    path = inspect_log("a", ["CC"], planned=range(1, 5), results=stopped((3, 1), (4, 1)))
    with pytest.raises(ValueError, match=r"stopped early.*missing='worst'.*worst value$"):
        pb.read(path, **options)
    assert pb.read(path, missing="worst").values.ravel().tolist() == [1, 1, 0, 0]


def test_a_manager_that_stopped_nothing_does_no_harm(inspect_log):
    assert pb.read(inspect_log("a", ["CI"], planned=[1, 2], results=stopped())).shape == (2, 1)


def test_the_first_epoch_is_fair_where_only_later_ones_were_stopped(inspect_log):
    config = {"epochs": 2, "epochs_reducer": ["max"]}
    path = inspect_log("a", ["IC", "C"], planned=[1, 2], results=stopped((2, 2)), config=config)
    with pytest.raises(ValueError, match="repeats='first'"):
        pb.read(path)
    assert pb.read(path, repeats="first").values.ravel().tolist() == [0, 1]


@pytest.mark.parametrize(("repeats", "expected"), [("first", 0), ("last", 1), ("mean", 0.5)])
def test_repeats_go_by_time_and_the_models_keep_their_order(inspect_log, repeats, expected):
    paths = [
        inspect_log("a", ["CC"], name="later", created="2026-01-03"),
        inspect_log("b", ["II", "CC"], created="2026-01-01"),
        inspect_log("a", ["II"], name="earlier", created="2026-01-02"),
    ]
    sample = pb.read(paths, repeats=repeats)
    assert (sample.names, sample.values.tolist()) == (["a", "b"], [[expected] * 2] * 2)


def test_lm_evals_repeats_go_by_the_time_in_their_names(tmp_path):
    lm_eval(tmp_path, "a", 1, {"t": [0, 1]})
    lm_eval(tmp_path, "a", 2, {"t": [1, 0]})
    backwards = sorted(tmp_path.glob("a/samples*"), reverse=True)
    assert pb.read(backwards, repeats="first").values.ravel().tolist() == [0, 1]


def test_a_failed_first_epoch_is_a_gap_and_not_passed_over(inspect_log):
    path = inspect_log("a", [["C", None], "CC"])
    assert pb.read(path, repeats="first", missing="worst").values.ravel().tolist() == [1, 0]


def test_running_only_the_failures_again_is_refused(inspect_log, tmp_path):
    inspect_log("a", ["I" * 100 + "C" * 100], name="all", created="2026-01-01")
    inspect_log("a", ["CI" * 50], name="again", created="2026-01-02")
    with pytest.raises(ValueError, match="repeats='first'"):
        pb.read(tmp_path)
    assert pb.read(tmp_path, repeats="first").values.mean() == 0.5


def test_more_epochs_on_a_harder_task_are_no_retries(inspect_log, tmp_path):
    inspect_log("a", ["C" * 100], name="easy", task="easy", text="easy {}")
    inspect_log("a", ["I" * 100] * 3, name="hard", task="hard", text="hard {}")
    assert pb.read(tmp_path).values.mean() == 0.5


def test_only_grades_state_a_direction(inspect_log):
    graded = inspect_log("a", ["CI"])
    assert pb.read(graded).scores is True
    assert pb.read(graded, scores=False).scores is False  # as where C marks an attack that worked
    for values in ([1, 0], [True, False], ["yes", "no"]):
        plain = inspect_log("a", [values], name="plain", task="other")
        assert pb.read(plain).scores is pb.read([graded, plain]).scores is None
        with pytest.raises(ValueError, match=r"scores=True.*scores=False"):
            pb.certify(pb.read(plain))


def test_long_names_are_not_copied_for_all_that_lies_under_them(inspect_log, tmp_path):
    long, inner = "k" * 200_000, dict.fromkeys(map(str, range(500)), 1)
    inspect_log("a", ["C"], task=long, model_args={long: inner}, planned=[long, *range(501)])
    tracemalloc.start()
    sample = pb.read(tmp_path, missing="worst", group="task")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sample.shape == (502, 1)
    assert peak < 20e6  # a copy for each would take 100 MB


def test_samples_with_one_input_stay_apart_and_pair_by_id(inspect_log, tmp_path):
    inspect_log("a", ["CIC"], text="Solve the puzzle in the sandbox.")
    inspect_log("b", ["IIC"], text="Solve the puzzle in the sandbox.")
    assert pb.read(tmp_path).values.T.tolist() == [[1, 0, 1], [0, 0, 1]]


def test_a_shorter_run_does_not_make_its_argument_one_of_the_data(inspect_log, tmp_path):
    inspect_log("a", ["CCC"], name="x", task_args={"think": True})
    inspect_log("a", ["II"], name="y", task_args={"think": False})
    sample = pb.read(tmp_path, missing="drop-examples")
    assert sample.names == ["a (think=True)", "a (think=False)"]


def test_an_argument_that_takes_a_subset_makes_another_task(inspect_log, tmp_path):
    inspect_log("a", ["CCC"], name="x", task_args={"part": "all"}, dataset={"samples": 3})
    inspect_log("a", ["CI"], name="y", task_args={"part": "easy"}, dataset={"samples": 2})
    assert pb.read(tmp_path).values.tolist() == [[1], [0.5], [1]]


def test_a_gap_in_one_epoch_is_a_gap_in_the_best_of_them(inspect_log):
    path = inspect_log("a", ["CI", [None, "C"]], config={"epochs_reducer": ["max"]})
    assert pb.read(path, missing="worst").values.tolist() == [[0], [1]]


@pytest.mark.parametrize("name", ["trimmed", 3])
def test_an_unknown_reducer_is_not_taken_for_the_mean(inspect_log, name):
    path = inspect_log("a", ["CI", "CC"], config={"epochs_reducer": [name]})
    with pytest.raises(ValueError, match=f"'{name}', which is not known"):
        pb.read(path)
    assert pb.read(path, per_example_mean=True).values.tolist() == [[1], [0.5]]


def test_two_copies_of_a_run_that_disagree_are_refused(inspect_log, tmp_path):
    inspect_log("a", ["CI"], name="x", task_id="one")
    inspect_log("a", ["CI"], name="y", task_id="one")
    assert "replaces" in repr(pb.read(tmp_path))
    inspect_log("a", ["CC"], name="y", task_id="one")
    with pytest.raises(ValueError, match="give one run two results"):
        pb.read(tmp_path)


def test_a_rescored_copy_may_still_state_its_originals_figure(tmp_path):
    results = {"scores": [{"name": "match", "metrics": {"accuracy": {"value": 1}}}]}
    for name, grade, time in (("copy", "I", "2026-01-02"), ("original", "C", "2026-01-01")):
        sample = {"id": 1, "scores": {"match": {"value": grade}}, "events": [{"timestamp": time}]}
        spec = {"task": "t", "model": "m", "task_id": "one"}
        log = {"status": "success", "eval": spec, "results": results, "samples": [sample]}
        (tmp_path / f"{name}.json").write_text(json.dumps(log), encoding="utf-8")
    assert pb.read(tmp_path).values.tolist() == [[0]]
    with pytest.raises(ValueError, match="states accuracy = 1"):
        pb.read(tmp_path / "copy.json")


def test_the_plan_of_an_unfinished_run_is_counted_before_it_is_built(inspect_log):
    path = inspect_log("a", ["C"], "cancelled", range(20_000), config={"epochs": 1000})
    with pytest.raises(ValueError, match="hold 1 of 20,000,000 results"):
        pb.read(path)


def test_an_argument_that_rewords_the_questions_makes_no_new_examples(inspect_log, tmp_path):
    for style in ("plain", "polite"):
        options = {"text": style + " {}", "target": "{}", "task_args": {"style": style}}
        inspect_log("a", ["CIC"], name=style, **options)
    with pytest.raises(ValueError, match="example='id'"):
        pb.read(tmp_path)
    sample = pb.read(tmp_path, example="id")
    assert (sample.names, sample.shape) == (["a (style=plain)", "a (style=polite)"], (3, 2))


def test_the_caller_may_say_that_a_setting_does_not_matter(tmp_path):
    for run, task in enumerate(["arc", "gsm8k"]):
        lm_eval(tmp_path, "a", run, {task: [1, 0]}, arguments=f"base_url=http://host:800{run}")
    with pytest.raises(ValueError, match=r"'a \(base_url=#2\)' has no result.*ignore= names"):
        pb.read(tmp_path)
    assert pb.read(tmp_path, ignore="base_url").shape == (4, 1)


@pytest.mark.parametrize(
    ("shorten", "options", "declared"),
    [
        (lambda text: "Key removed from summary (> 1k)", {"group": "passage"}, None),
        (lambda text: text[:4] + "...", {"stratum": "passage"}, None),
        (lambda text: text[:4] + "...", {}, "passage"),
        (lambda text: None, {}, "passage"),
    ],
)
def test_long_metadata_is_read_from_the_whole_samples(tmp_path, shorten, options, declared):
    scorers = [{"metrics": [{"options": {"cluster": declared}}]}]
    header = {"status": "success", "eval": {"task": "t", "model": "m", "scorers": scorers}}
    samples, summaries = [], []
    for id_ in range(6):
        sample = {"id": id_, "input": f"q{id_}", "scores": {"match": {"value": "C"}}}
        samples.append(sample | {"metadata": {"passage": f"Read {id_ // 2}"}})
        text = shorten(f"Read {id_ // 2}")
        summaries.append(sample | {"metadata": {"passage": text} if text else {}})
    with zipfile.ZipFile(path := tmp_path / "log.eval", "w") as archive:
        archive.writestr("header.json", json.dumps(header))
        archive.writestr("summaries.json", json.dumps(summaries))
        for sample in samples:
            archive.writestr(f"samples/{sample['id']}.json", json.dumps(sample))
    found = pb.read(path, **options)
    assert (found.groups or found.strata) == [f"Read {id_ // 2}" for id_ in range(6)]


def test_the_last_of_very_many_settings_still_tells_runs_apart(inspect_log, tmp_path):
    for run in (1, 2):
        arguments = dict.fromkeys(map(str, range(2500)), 0) | {"last": run}
        inspect_log("a", ["CI"], name=str(run), model_args=arguments)
    assert pb.read(tmp_path).shape == (2, 2)
