"""The scorecard and the lessons must find what is there, and stay quiet about what is not."""

import random
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest

from tests.markets import NOW
from trading.analytics import scorecard
from trading.analytics.evidence import Sample, mean_of, share_interval
from trading.analytics.lessons import ALLOWANCE, Condition, Lesson, Status, fitting, judged
from trading.analytics.shadow_book import RUNNING, EntryFeatures, ShadowResult, ShadowTrade

WEAK_TREND = Condition(setup="breakout", reading="adx", threshold=25)


def shadows(seed, count, *, wins=lambda adx: 0.27, vetoes=lambda rng, r: False):
    """A trade a day that loses 1R or makes 3R."""
    rng, made = random.Random(seed), []
    for day in range(1, count + 1):
        adx, at = rng.uniform(10, 40), NOW + timedelta(days=day)
        r = rng.gauss(2.8 if rng.random() < wins(adx) else -1, 0.03)
        result, vetoed = ShadowResult(r, Decimal(10), at + timedelta(hours=20)), vetoes(rng, r)
        seen = EntryFeatures("SOL", "trending", "breakout", {"adx": adx})
        shadow = ShadowTrade(at, "SOL/USDT", seen, "risk" * vetoed, model="m", signal=result, plan=result)
        made.append(shadow if vetoed else replace(shadow, passed_by=("risk",), offered=True))
    return made


def verdict(made):
    [vetoer] = scorecard.vetoers(made)
    return vetoer.edge.sign


def test_an_agent_that_vetoes_only_losers_is_helpful():
    runs = (shadows(seed, 120, vetoes=lambda rng, r: r < 0 and rng.random() < 0.5) for seed in range(20))
    assert [verdict(made) for made in runs] == [1] * 20


def test_an_agent_that_vetoes_winners_is_harmful():
    assert verdict(shadows(1, 120, vetoes=lambda rng, r: r > 0 and rng.random() < 0.7)) == -1


@pytest.mark.parametrize(("count", "win_rate"), [(60, 0.27), (200, 0.27), (200, 0.12)])
def test_a_random_vetoer_shows_no_evidence_95_times_in_100(count, win_rate):
    def run(seed):
        return shadows(seed, count, wins=lambda adx: win_rate, vetoes=lambda rng, r: rng.random() < 0.4)

    assert 92 <= sum(verdict(run(seed)) == 0 for seed in range(100)) <= 99


def test_a_few_perfect_vetoes_are_no_evidence():
    [vetoer] = scorecard.vetoers(shadows(1, 12, vetoes=lambda rng, r: r < 0))
    assert vetoer.saved > 0
    assert vetoer.edge.margin is None


def test_signals_during_one_move_count_once():
    first, *later = shadows(1, 30, vetoes=lambda rng, r: True)
    long_running = replace(first, plan=replace(first.plan, ended_at=later[-1].at + timedelta(days=1)))
    [vetoer] = scorecard.vetoers([long_running, *later])
    assert vetoer.stopped.count == 1


def test_a_running_plan_keeps_later_signals_of_its_pair_out():
    first, *later = shadows(1, 30)
    scores = scorecard.scores([replace(first, signal=RUNNING, plan=RUNNING), *later], 3)
    assert scores.signals_alone.results == scores.with_agents.results == []


def test_a_plan_that_outlasts_its_signal_is_not_given_the_signals_result():
    [shadow] = shadows(1, 1)
    scores = scorecard.scores([replace(shadow, plan=RUNNING)], 3)
    assert len(scores.signals_alone.results) == 1
    assert (scores.with_agents.results, scores.advice.gain.count) == ([], 0)


def test_a_coin_toss_among_losing_signals_gains_but_shows_no_skill():
    runs = (
        shadows(seed, 200, wins=lambda adx: 0.12, vetoes=lambda rng, r: rng.random() < 0.4)
        for seed in range(100)
    )
    advice = [scorecard.advice(made) for made in runs]
    assert sum(one.gain.sign > 0 for one in advice) > 80
    assert 90 <= sum(one.skill.sign == 0 for one in advice) <= 99


def test_trades_of_one_day_count_for_less_than_separate_ones():
    values = [3.0] * 20 + [-1.0] * 40
    apart, together = (mean_of([Sample(i // each, v) for i, v in enumerate(values)]) for each in (1, 10))
    assert apart.margin == pytest.approx(2.001 * 1.9015 / 60**0.5, rel=0.001)
    assert together.margin > 3 * apart.margin


def test_the_agents_pay_their_own_bill():
    made = shadows(1, 50)
    assert scorecard.advice(made).after(Decimal(25)).mean == pytest.approx(-0.05)


def test_stated_confidence_is_set_against_wins():
    made = [replace(shadow, confidence=0.9) for shadow in shadows(1, 100)]
    [band] = scorecard.calibration(made)
    assert (band.stated, band.count) == (pytest.approx(0.9), 100)
    assert band.interval[0] < 0.27 < band.interval[1] < 0.5
    assert share_interval(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)


def trial(seed, wins, **fields):
    """Judged after every tenth trade, as the desk would, until it retires."""
    lesson, made = (
        Lesson("Avoid weak breakouts", "entry", NOW, WEAK_TREND, -1, **fields),
        shadows(seed, 300, wins=wins),
    )
    for seen in range(10, len(made) + 1, 10):
        if (lesson := judged(lesson, made[:seen], made[seen - 1].at)).status is Status.RETIRED:
            break
    return lesson.status


def test_a_true_lesson_is_confirmed():
    assert {trial(seed, lambda adx: 0.1 if adx < 25 else 0.45) for seed in range(20)} == {Status.CONFIRMED}


def test_a_false_lesson_is_retired_unless_pinned():
    assert {trial(seed, lambda adx: 0.27) for seed in range(20)} == {Status.RETIRED}
    assert trial(1, lambda adx: 0.45 if adx < 25 else 0.1, pinned=True) is Status.PROBATION


def test_a_lesson_is_not_scored_on_the_trades_that_inspired_it():
    made = shadows(1, 200, wins=lambda adx: 0.1 if adx < 25 else 0.45)
    lesson = judged(Lesson("Avoid weak breakouts", "entry", made[-1].at, WEAK_TREND, -1), made, made[-1].at)
    assert (lesson.status, lesson.evidence.count) == (Status.PROBATION, 0)


def test_signals_during_one_move_are_one_trial_of_a_lesson():
    made = shadows(1, 200, wins=lambda adx: 0.1 if adx < 25 else 0.45)
    rally = [replace(one, plan=replace(one.plan, ended_at=made[-1].plan.ended_at)) for one in made]
    lesson = judged(Lesson("Avoid weak breakouts", "entry", NOW, WEAK_TREND, -1), rally, made[-1].at)
    assert (lesson.status, lesson.evidence.count) == (Status.PROBATION, 1)


def test_a_lesson_that_code_cannot_test_lapses():
    lesson = Lesson("Be patient", "entry", NOW)
    assert [judged(lesson, [], NOW + timedelta(days=d)).status for d in (89, 91)] == [
        "on probation",
        "retired",
    ]


def test_an_agent_reads_only_what_fits_its_role_pair_and_regime():
    lessons = [
        Lesson("for exits", "exit", NOW),
        Lesson("for ETH", "entry", NOW, Condition(coin="ETH")),
        Lesson("for chop", "entry", NOW, Condition(regime="choppy")),
        Lesson("gone", "entry", NOW, status=Status.RETIRED),
        *(Lesson(f"filler {'x' * 100}", "entry", NOW) for _ in range(50)),
        Lesson("proven", "entry", NOW, WEAK_TREND, -1, status=Status.CONFIRMED),
    ]
    read = fitting(lessons, "analyst", EntryFeatures("SOL", "trending", "breakout", {"adx": 20}))
    assert read[0] == "(confirmed) proven"
    assert all("filler" in line for line in read[1:])
    assert len("".join(read)) <= ALLOWANCE


def test_a_trade_without_the_reading_is_evidence_for_neither_side():
    made, lesson = shadows(1, 200), Lesson("Avoid weak breakouts", "entry", NOW, WEAK_TREND, -1)
    unread = [replace(one, features=replace(one.features, readings={})) for one in made[100:]]
    assert judged(lesson, [*made[:100], *unread], NOW) == judged(lesson, made[:100], NOW)


def test_funding_of_one_and_of_three_hundredths_are_different_lessons():
    usual, high, about = (Condition(reading="funding_pct", threshold=rate) for rate in (0.01, 0.03, 0.028))
    assert (usual.resembles(high), about.resembles(high)) == (False, True)
