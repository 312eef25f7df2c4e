import numpy as np
import pytest
from scipy.stats import linregress

from scripts.benchmarks import waves
from tagnet_spark.clean.distributions import fit_lines, spam_warning
from tagnet_spark.store.manifest import Histograms
from tagnet_spark.workflows.generate.shapes import SHAPES
from tests import corpora


@pytest.fixture(scope="module")
def site():
    return waves.generated(SHAPES["demo"], seed=50)


@pytest.fixture(scope="module")
def nights(site):
    return list(waves.ordinary_nights(np.random.default_rng(50), site, 7))


def test_fits_equal_scipys(site):
    histograms = waves.manifest_of(site).papers_per["read"]
    fits = fit_lines(histograms)
    for holder, histogram in histograms:
        x, y = np.log10(list(histogram)), np.log10(list(histogram.values()))
        line = linregress(x, y)
        error = (1 - line.rvalue**2) * y.var()
        assert tuple(dict(fits[holder]).values()) == pytest.approx((*line[:2], error))


def test_a_line_needs_two_points():
    fits = fit_lines(Histograms(user={}, tag={3: 5}, group={1: 1000, 10: 10}))
    assert list(fits) == ["group"]
    assert dict(fits["group"]) == pytest.approx(
        {"slope": -2, "intercept": 3, "mean_squared_error": 0}
    )


@pytest.mark.parametrize("seed", range(3))
def test_ordinary_nights_are_quiet(site, seed):
    assert not any(waves.alarms(waves.ordinary_nights(np.random.default_rng(seed), site, 10)))


def test_fast_growth_is_quiet(site):
    assert not any(waves.alarms(site[: len(site) * tenths // 10] for tenths in range(5, 11)))


@pytest.mark.parametrize(
    ("wave", "linked"),
    [(wave, False) for wave in waves.WAVES]
    + [(wave, True) for wave in waves.WAVES if wave != "copies of real accounts"],
)
def test_a_wave_is_flagged_and_its_removal_is_not(nights, wave, linked):
    posts = 4500 if linked else 1500
    spammed = waves.with_wave(np.random.default_rng(0), nights[1], wave, posts, linked=linked)
    assert waves.alarms([nights[0], spammed, nights[2]]) == [True, False]


@pytest.mark.parametrize("change", [{"audit": "result-1"}, {"inputs": {}}])
def test_another_way_of_removing_spam_is_no_wave(site, change):
    before, now = waves.manifest_of(site.assign(linked=True)), waves.manifest_of(site)
    assert "spam removal dropped" in spam_warning(before, now)
    assert spam_warning(before.model_copy(update=change), now) is None


def test_seven_nights(tagnet, nights, tmp_path):
    dumps, out, wave_night = tmp_path / "dumps", tmp_path / "out", 4
    dumps.mkdir()
    rng, rows_before, vanished = np.random.default_rng(0), set(), 0
    for day, night in enumerate(nights, 1):
        if day == wave_night:
            night = waves.with_wave(rng, night, "accounts of 10 to 60 posts", 1500, linked=True)
        posts = [
            (f"u{user}", str(doc), str(tag))
            for user, doc, tag in night[["user", "doc", "tag"]].to_numpy()
        ]
        corpora.write_posts(dumps / f"2013-03-0{day}", posts)
        corpora.write_linkouts(
            dumps / f"linkouts-2013-03-0{day}", set(night["doc"][night["linked"]])
        )
        status, printed, _ = tagnet("nightly", "--dumps", dumps, "--out", out, "--method", "tag")
        assert status == 0

        report = (corpora.latest(out) / "report.html").read_text()
        warnings = " ".join(corpora.manifest_of(out)["warnings"])
        for text in (printed, report, warnings):
            assert ("Possible spam" in text) == (day == wave_night)
        assert ("Since the last run" in report) == (day > 1)

        held = set(map(tuple, posts))
        rows = {(row["user"], row["doc"], row["tag"]) for row in corpora.published(out, "clean")}
        lists = corpora.published(out)
        assert rows <= held
        assert {row["doc"] for row in lists} <= {doc for _, doc, _ in held}
        assert {(row["user"], row["tag"]) for row in lists} <= {(u, tag) for u, _, tag in held}
        vanished += len(rows_before - held)
        rows_before = rows
    assert vanished > 100
