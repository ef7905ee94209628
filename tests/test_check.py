import json

import numpy as np
import pandas as pd
import pytest

import coversweep as cs
from coversweep.questions import chance


def gaussian(N, d, positives):
    frame = pd.DataFrame(np.random.default_rng(N).normal(size=(N, d))).add_prefix("x")
    return frame.assign(y=np.where(frame["x0"].rank() <= positives, "ill", "well"))


def test_a_fit_is_evidence_only_when_shuffled_labels_seldom_fit():
    tall, wide = (cs.check(gaussian(N, 10, N // 2), "y").splits[0] for N in (60, 14))
    assert tall.separable
    assert tall.conclusion.startswith("A perfect fit is evidence")
    assert "no evidence" in wide.conclusion


def test_the_advice_brings_the_chance_to_about_five_percent():
    advice = cs.check(gaussian(40, 30, 10), "y").splits[0]
    more = gaussian(advice.samples_needed, 30, advice.samples_needed // 4)
    assert 0.02 < cs.check(more, "y", permutations=3000).splits[0].chance.value < 0.08
    few, one_more = (
        cs.check(gaussian(40, advice.features_allowed + extra, 10), "y").splits[0].chance for extra in (0, 2)
    )
    assert few.low < 0.05 < one_more.high


def test_the_gaussian_model_gives_covers_mean_for_balanced_labels():
    assert chance.dimension_needed(400, 0.5) == pytest.approx((199.5, 10), rel=0.1)


def test_the_true_rank_and_each_class_against_the_rest():
    frame = pd.DataFrame(
        {"a": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6], "b": [0.3, 0.6, 0.9, 1.2, 1.5, 1.8], "y": list("xxyyzz")}
    )
    found = cs.check(frame, "Y")
    assert (found.N, found.d, found.rank) == (6, 2, 1)
    assert [split.separable for split in found.splits] == [True, False, True]
    assert all(split.separation.verify() for split in found.splits)


def test_labels_are_joined_on_sample_id_in_any_order(cli):
    frame = gaussian(30, 3, 12).rename(index="s{}".format)
    frame.drop(columns="y").T.to_csv("x.csv")
    frame["y"][::-1].to_csv("p.csv", index_label="id")
    found = json.loads(cli("check", "x.csv", "--label", "p.csv:y", "--format", "json").stdout)
    assert (found["N"], found["d"], found["classes"], found["splits"][0]["separable"]) == (
        30,
        3,
        {"well": 18, "ill": 12},
        True,
    )
    assert "Say which column" in cli("check", "x.csv", "--label", "p.csv", code=2).stderr


@pytest.mark.parametrize(
    ("matrix", "label", "shape"),
    [
        ("bladder", "bladder_phenotype.tsv:cancer", "N = 57 samples, d = 22,283"),
        ("hess_mda133_1400probes", "hess_mda133_phenotype.tsv:response", "N = 133 samples, d = 1,400"),
    ],
)
def test_microarrays(shared, cli, matrix, label, shape):
    said = cli(
        "check", shared / "microarray" / f"{matrix}_expression.tsv.gz", "--label", shared / "microarray" / label
    ).stdout
    assert shape in said
    assert "no evidence" in said


def test_columns_that_follow_from_others_change_no_chance():
    frame = gaussian(40, 15, 15).assign(a=np.arange(40) % 3 == 0, b=np.arange(40) % 3 == 1)
    plain, padded = (cs.check(each, "y") for each in (frame, frame.assign(c=np.arange(40) % 3 == 2, one=1.0)))
    assert 0.05 < plain.splits[0].chance.value < 0.95
    assert (padded.d, padded.span, padded.splits[0].chance) == (19, 17, plain.splits[0].chance)
