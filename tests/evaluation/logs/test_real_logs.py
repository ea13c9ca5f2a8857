"""Logs that lm-evaluation-harness 0.4.13 and Inspect 0.3.298 wrote; tools/write_logs.py ran them.

Each figure is the one that the tool itself returned.
"""

import json
import os
import re
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

import pacbound as pb
from pacbound import cli

ARCHIVE = os.environ.get("PACBOUND_TEST_LOGS") or Path(__file__).with_name("logs.tar.xz")
with tarfile.open(ARCHIVE) as packed:
    FILES = {member.name: packed.extractfile(member).read() for member in packed if member.isfile()}
FIGURES = json.loads(FILES["figures.json"])
TOOLS = list(FIGURES)


def cases(kind):
    return [(tool, case) for tool in TOOLS for case in FIGURES[tool] if case.startswith(kind)]


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    root = tmp_path_factory.mktemp("logs")
    for name, content in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def assert_means(sample, expected):
    np.testing.assert_allclose(sample.values.mean(axis=0), expected, rtol=1e-12)


@pytest.mark.parametrize(("tool", "case"), cases("other-"))
def test_one_other_setting_makes_another_model(logs, tool, case):
    sample = pb.read([logs / tool / "base", logs / tool / case])
    assert_means(sample, FIGURES[tool]["base"] + FIGURES[tool][case])
    assert len(sample.examples) == 8
    assert all(name.count("=") == 1 for name in sample.names)
    assert not any(private in repr(sample.to_dict()) for private in ("made-up", "example.invalid"))


@pytest.mark.parametrize(("tool", "case"), cases("same-"))
def test_what_does_not_matter_makes_a_repeat(logs, tool, case):
    sample = pb.read([logs / tool / "base", logs / tool / case])
    weights = [1, 2 if case == "same-epochs" else 1]
    assert sample.shape == (8, 1)
    assert_means(sample, np.average(FIGURES[tool]["base"] + FIGURES[tool][case], weights=weights))


@pytest.mark.parametrize("tool", TOOLS)
def test_all_the_settings_together(logs, tool):
    others = [case for name, case in cases("other-") if name == tool]
    paths = [logs / tool / case for case in ["base", *others]]
    sample, backwards = pb.read(paths), pb.read(paths[::-1])
    assert_means(sample, [FIGURES[tool][path.name][0] for path in paths])
    assert backwards.names == sample.names[::-1]


@pytest.mark.parametrize(("tool", "case"), cases("figure-"))
def test_the_mean_is_the_tools_figure(logs, tool, case):
    assert_means(pb.read(logs / tool / case, missing="drop-examples"), FIGURES[tool][case])


def test_the_best_of_five_is_not_the_best_of_three(logs):
    paths = [logs / "inspect" / f"figure-{name}" for name in ("max", "two_reducers", "mean")]
    assert pb.read(paths).shape == (8, 3)


@pytest.mark.parametrize(("tool", "case"), [("inspect", "squared"), ("lm_eval", "median")])
def test_another_figure_is_refused_with_both_numbers(logs, tool, case):
    mean = pb.read(logs / tool / case, per_example_mean=True).values.mean()
    with pytest.raises(ValueError, match="per_example_mean=True") as refusal:
        pb.read(logs / tool / case)
    assert f"= {FIGURES[tool][case][0]:.7g}, but its examples' results give {mean:.7g}" in str(
        refusal.value
    )


def test_the_plain_mean_of_the_epochs_on_request(logs):
    best, mean = (pb.read(logs / "inspect/figure-max", per_example_mean=x) for x in (False, True))
    assert set(best.values.flat) <= {0, 1}
    np.testing.assert_array_equal(np.ceil(mean.values), best.values)
    assert mean.values.mean() < best.values.mean()


def test_perplexity_does_not_put_the_worse_model_first(logs):
    with pytest.raises(ValueError, match="states perplexity"):
        pb.read(logs / "lm_eval/perplexity")
    sample = pb.read(logs / "lm_eval/perplexity", per_example_mean=True)
    assert sample.scores is None
    assert_means(sample, -np.log(FIGURES["lm_eval"]["perplexity"]))


def test_a_metric_of_the_whole_corpus_is_refused_for_that(logs):
    with pytest.raises(ValueError, match="'f1': that metric is computed from all the examples"):
        pb.read(logs / "lm_eval/f1", value="f1")


def test_parts_and_failed_samples_are_checked_as_the_tool_counts_them(logs):
    assert_means(pb.read(logs / "inspect/parts", value="facts"), FIGURES["inspect"]["parts"])
    sample = pb.read(logs / "inspect/errors", missing="drop-examples")
    assert sample.shape == (6, 1)
    assert_means(sample, FIGURES["inspect"]["errors"])


@pytest.mark.parametrize("case", ["retry", "rescored", "edited", "unscored"])
@pytest.mark.parametrize("step", [1, -1])
def test_the_later_log_replaces_the_earlier(logs, case, step):
    sample = pb.read(sorted((logs / "inspect" / case).iterdir())[::step])
    assert sample.shape == (8, 1)
    assert_means(sample, FIGURES["inspect"][case][-1])
    assert not any("averaged" in note for note in sample.notes)


def test_invalidated_samples_are_gaps(logs):
    with pytest.raises(ValueError, match="3 of the 8 results are missing"):
        pb.read(logs / "inspect/invalidated")
    assert pb.read(logs / "inspect/invalidated", missing="worst").values[:3].sum() == 0


def test_declared_clusters_are_used_unless_the_caller_names_others(logs):
    assert pb.read(logs / "inspect/clustered").groups == list("00112233")
    assert len(set(pb.read(logs / "inspect/clustered", group="id").groups)) == 8


def test_an_argument_that_chooses_the_data_makes_another_task(logs):
    sample = pb.read(logs / "inspect/subjects")
    assert (sample.names, sample.shape) == (["mockllm/a", "mockllm/b"], (16, 2))
    assert sample.examples[8] == ("quiz (subject=words)", 1)
    assert_means(sample, np.reshape(FIGURES["inspect"]["subjects"], (2, 2)).mean(axis=1))


@pytest.mark.parametrize("case", ["shuffled-chat", "shuffled-long"])
def test_ids_that_follow_a_shuffle_are_matched_by_content(logs, case):
    first, second = pb.read(logs / "inspect" / case).values.T
    assert first.tolist() == second.tolist() != first[::-1].tolist()


def test_one_question_in_several_tasks_is_one_example(logs):
    prompts, nested = pb.read(logs / "lm_eval/prompts"), pb.read(logs / "lm_eval/nested")
    assert prompts.shape == nested.shape == (8, 1)
    assert_means(prompts, np.mean(FIGURES["lm_eval"]["prompts"]))
    assert prompts.assumptions == ()
    assert "3 example(s) are in several tasks" in repr(nested)


def test_revisions_that_ran_different_tasks_stay_apart(logs):
    sample = pb.read(logs / "lm_eval/apart")
    assert sample.names == ["a (revision=1)", "a (revision=2)"]
    assert_means(sample, FIGURES["lm_eval"]["apart"])


@pytest.mark.parametrize("field", ["doc_id", "text"])
def test_shuffled_choices_are_read_by_an_option(logs, field):
    with pytest.raises(ValueError, match="example='doc_id'"):
        pb.read(logs / "lm_eval/choices")
    sample = pb.read(logs / "lm_eval/choices", example=field)
    assert sample.shape == (8, 2)
    assert_means(sample, FIGURES["lm_eval"]["choices"])


def test_a_direction_is_the_logs_or_the_callers(logs):
    for tool in TOOLS:
        sample = pb.read(logs / tool / "base")
        assert (sample.scores, sample.assumptions) == (True, ())
    for scores in (None, False, True):
        assert pb.read(logs / "inspect/parts", value="facts", scores=scores).scores is scores


def test_a_run_with_a_limit_says_what_it_assumes(logs):
    assert "a run was limited" in pb.certify(pb.read(logs / "lm_eval/figure-limit")).statement


def with_one_field_replaced(value, other):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value))[:1]:
            for inner in [other, *with_one_field_replaced(value[key], other)]:
                changed = value.copy()
                changed[key] = inner
                yield changed


@pytest.mark.parametrize("other", [3, 10**400, "x", [{}]], ids=["small", "huge", "text", "list"])
@pytest.mark.parametrize(
    "pattern", ["inspect/figure-max/*", "lm_eval/base/*/results*", "lm_eval/base/*/samples*"]
)
def test_a_field_of_another_type_is_read_or_refused(logs, tmp_path, pattern, other):
    (source,) = logs.glob(pattern)
    path = shutil.copytree(source.parent, tmp_path / "copy") / source.name
    texts = (
        source.read_text("utf-8").splitlines() if "samples" in pattern else [source.read_bytes()]
    )
    log, refusals = json.loads(texts[0]), []
    if "eval" in log:
        log = log | {"samples": log["samples"][:2], "reductions": None, "stats": None}
    for changed in with_one_field_replaced(log, other):
        path.write_text("\n".join([json.dumps(changed), *texts[1:]]), "utf-8")
        try:
            pb.read(path.parent, missing="worst", scores=True)
        except ValueError as refusal:
            refusals.append(str(refusal))
    assert refusals
    assert [text for text in refusals if not re.search("the logs|the task|copy", text)] == []


@pytest.mark.parametrize("tool", TOOLS)
def test_a_difference_of_two_paths_whatever_their_models_are_called(logs, capsys, tool):
    old, new = (str(logs / tool / case) for case in ("base", "same-again"))
    assert cli.main(["difference", old, new, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["names"] == [old, new]
    assert found["estimate"] == FIGURES[tool]["base"][0] - FIGURES[tool]["same-again"][0]


def test_a_path_that_holds_two_models_needs_a_pair(logs, capsys):
    assert cli.main(["difference", str(logs / "inspect/base"), str(logs / "inspect/subjects")]) == 2
    assert "'mockllm/a', 'mockllm/b'; choose two with --pair" in capsys.readouterr().err
