"""Strategies in the owner's files: loading, faults and looking ahead."""

import json
from decimal import Decimal as D
from decimal import localcontext
from pathlib import Path

import pytest

from market.analysis.study import Study
from market.data.simulated import simulate
from market.history.files import HEADER, clean_lines
from market.pairs import Pair, Side
from tests.markets import FOUR_HOURS, NOW, then, trending
from tests.strategies import JUMPS, documented_example, strategy_file
from trading.model.close_rule import CloseRule, Ruling
from trading.strategies import look_ahead
from trading.strategies.base import BUILT_IN
from trading.strategies.code import StrategyFault
from trading.strategies.live_window import unlike_live
from trading.strategies.loaded import loaded, rulings

SOL = Pair("SOL", "USDT")
MARKET = simulate(3, FOUR_HOURS, NOW, 1500, 100)


def giving(signal):
    return f"""
    def entries(self, study):
        close = study.candles.close
        yield len(close) - 1, {signal}
    """


def ruled(answer, *closes):
    strategy = loaded(
        strategy_file(JUMPS, f"def on_close(self, view, trade):\n    return {answer}"), FOUR_HOURS
    )
    rule = CloseRule("mine", "4h", Side.LONG, Ruling(NOW, D(90)))
    return list(rulings(strategy, Study(SOL, then(trending(), *closes)), rule, D(100), NOW))


def checked(strategy):
    [signals] = look_ahead.checked_signals(
        strategy, [Study(SOL, simulate(3, strategy.timeframe, NOW, 1500, 100))]
    ).values()
    assert len(signals) > 5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("def broken(:", "mine.py, line 1: SyntaxError"),
        ("\nimport talib_pro", "mine.py, line 2: ModuleNotFoundError"),
        ("raise SystemExit(1)", "SystemExit"),
        ("raise BaseException", "BaseException"),
        ("x = 1", "must define one Strategy"),
        ("from trading.strategies.swing import Swing\nclass A(Swing): pass", "the name swing is taken"),
        ("from trading.strategies.swing import Swing\nclass A(Swing): pass\nclass B(Swing): pass", "has 2"),
        ("from trading.strategies import *\nclass A(Strategy):\n entries = print", "needs a `name`"),
    ],
)
def test_a_file_that_is_no_strategy_is_named_with_its_cause(text, cause):
    Path("mine.py").write_text(text)
    with pytest.raises(StrategyFault, match=cause):
        loaded(Path("mine.py"), FOUR_HOURS)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('name = "my idea"', "one word"),
        ('timeframe = "1w"', "not a timeframe"),
        ("warm_up = 501", "1 to 500"),
    ],
)
def test_its_terms_are_checked(line, cause):
    with pytest.raises(StrategyFault, match=cause):
        loaded(strategy_file(JUMPS, line), FOUR_HOURS)


def test_a_file_that_is_missing_or_huge_or_saved_on_windows():
    with pytest.raises(StrategyFault, match="No such file"):
        loaded(Path("mine.py"), FOUR_HOURS)
    path = strategy_file(JUMPS, 'about = "Größe"')
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert loaded(path, FOUR_HOURS).about == "Größe"
    path.write_bytes(b"#" * 1_000_001)
    with pytest.raises(StrategyFault, match="over 1 MB"):
        loaded(path, FOUR_HOURS)


@pytest.mark.parametrize(
    ("signal", "cause"),
    [
        ('Signal(Side.LONG, 105, "")', "a long's stop, 105, is above the close, 100"),
        ('Signal(Side.LONG, np.nan, "")', "its stop is nan"),
        ('Signal(Side.LONG, None, "")', "TypeError"),
        ('Signal(Side.LONG, 95, "", [1e300])', "its target is 1e.300, which is no price"),
        ('Signal(Side.LONG, 95, "", 110)', "targets must be a list"),
        ("np.log(close, out=close)", "line 11: ValueError: .* read-only"),
        ("study.indicators.atr.sort()", "read-only"),
        ("study.daily.low.fill(1)", "read-only"),
        ('Signal(Side.LONG, 95, "", [99])', "targets must lie above"),
        ('Signal(Side.LONG, 95, "", [120, 110])', "nearest first"),
        ('Signal(Side.LONG, 95, "", range(101, 107))', "the most is 5"),
        ('Signal(Side.LONG, 95, "", runner=True)', "exactly one target"),
        ('Signal(Side.LONG, 95, "", line=101)', "line, 101, is above"),
        ('Signal("buy", 95, "")', "whose side is a Side"),
        ("1 / 0", r"mine.py, line 11: ZeroDivisionError"),
    ],
)
def test_an_unsound_plan_is_a_fault(signal, cause):
    with pytest.raises(StrategyFault, match=cause):
        loaded(strategy_file(giving(signal)), FOUR_HOURS).signals(Study(SOL, trending()))


def test_a_hang_is_a_fault_with_its_line_even_if_it_catches_exceptions(monkeypatch):
    monkeypatch.setattr("trading.strategies.code.TIME_LIMIT", 0.2)
    hang = "def entries(self, study):\n  while True:\n    try: time.sleep(9)\n    except Exception: pass"
    with pytest.raises(StrategyFault, match=r"mine.py, line 10: it took more than 0.2 s"):
        loaded(strategy_file(hang), FOUR_HOURS).signals(Study(SOL, trending()))


def test_its_words_stay_one_plain_line_and_a_short_on_spot_is_ignored():
    study = Study(SOL, trending())
    wordy = loaded(strategy_file(giving('Signal(Side.LONG, 95, "Buy!\\n/panic " * 50)')), FOUR_HOURS)
    [signal] = wordy.signals(study).values()
    assert signal.reason.startswith("Buy! panic Buy!") and len(signal.reason) <= 80
    assert loaded(strategy_file(giving('Signal(Side.SHORT, 105, "")')), FOUR_HOURS).signals(study) == {}


def test_a_later_close_never_loosens_a_level_and_an_exit_is_the_last_word():
    moves = ruled("Raise(view.close - 8, view.close - 6)", 104, 101, 107, 101, 120)
    assert [(r.stop, r.line, bool(r.exit)) for r in moves] == [
        (96, 98, False),
        (96, 98, False),
        (99, 101, False),
        (99, 101, True),
    ]
    assert [r.exit for r in ruled('Exit("Time") if trade.candles == 2 else None', 1, 2, 3)] == ["", "Time"]
    for answer, cause in (("95.0", "gave a float"), ("Raise(np.inf)", "is inf"), ("Raise(1e30)", "no price")):
        with pytest.raises(StrategyFault, match=cause):
            ruled(answer, 101)


def test_after_an_outage_longer_than_the_desks_candles_it_is_asked_only_once_they_have_warmed_up():
    trail = "def on_close(self, view, trade):\n    return Raise(view.close - 50 * view.atr)"
    strategy, long_ago = loaded(strategy_file(JUMPS, trail), FOUR_HOURS), MARKET.start
    rule = CloseRule("mine", "4h", Side.LONG, Ruling(long_ago, D(-1000)))
    found = list(rulings(strategy, Study(SOL, MARKET[-500:]), rule, D(100), long_ago))
    assert found[98].stop == -1000 < found[99].stop and found[-1].at == MARKET.end


def test_its_decimal_precision_stays_its_own():
    with localcontext() as ours:
        loaded(strategy_file(JUMPS, "import decimal; decimal.getcontext().prec = 4"), FOUR_HOURS)
        assert ours.prec > 4


def entering(condition):
    return f"""
    def entries(self, study):
        k, c = study.candles, study.candles.close
        following = lambda flags: np.append(flags[1:], False)
        ahead = np.append(c[3:], [np.nan] * 3)
        for i in np.flatnonzero((study.indicators.rsi < 42) & ({condition})):
            yield i, Signal(Side.LONG, c[i] * 0.9, "")
    """


@pytest.mark.parametrize(
    "methods",
    [
        [entering("ahead > c")],
        [entering("~(ahead < c)")],
        [entering("np.roll(c, -1) > c")],
        [entering("~following(c < k.open)")],
        [entering("~following(k.high > k.low * 1.03)")],
        [entering("~following(k.high < k.low * 1.01)")],
        [entering("~following(k.volume > 2 * np.roll(k.volume, 1))")],
        [entering("c < c.mean()")],
        [entering("c < 0.9 * c.max()")],
        [entering("True").replace("c[i] * 0.9", "0.99 * c[i : i + 9].min()")],
        [entering("True").replace('"")', '"", rank=c[min(i + 1, len(c) - 1)])')],
        [
            entering("True"),
            "def on_close(self, view, trade):\n"
            "    if view.study.candles.close[view.index :][:2].min() < view.close: return Exit('')",
        ],
    ],
)
def test_each_way_of_looking_ahead_is_refused(methods):
    with pytest.raises(StrategyFault, match="mine looks ahead"):
        checked(loaded(strategy_file(*methods), FOUR_HOURS))


@pytest.mark.parametrize("source", [*BUILT_IN, documented_example])
def test_an_honest_strategy_passes_the_full_check(source, monkeypatch):
    monkeypatch.setattr(look_ahead, "_BUILT_IN_SAMPLES", look_ahead._SAMPLES)
    checked(loaded(source() if callable(source) else source, FOUR_HOURS))


@pytest.mark.parametrize(
    ("method", "warning"),
    [
        (entering("True"), None),
        (entering("np.arange(len(c)) > 600"), "does not give 24 of the 24 signals tried"),
        (giving('Signal(Side.LONG, close[-1] * 0.9, "")'), "not only the latest one's"),
    ],
)
def test_signals_that_the_live_desk_would_not_share_are_warned_of(method, warning):
    strategy, study = loaded(strategy_file(method), FOUR_HOURS), Study(SOL, MARKET)
    said = unlike_live(strategy, {study: strategy.signals(study)})
    assert warning in said if warning else said is None


async def test_a_peek_at_the_running_days_close_is_refused(vetodesk):
    Path("SOL_USDT-4h.csv").write_text(HEADER + "".join(clean_lines(MARKET)))
    for known_after, status in ((0, 2), (86_400_000, 0)):  # from the day's opening, in milliseconds
        day = f'(study.daily.time + {known_after}).searchsorted(study.candles.time, "right") - 1'
        known = f"np.append(study.daily.close, [np.nan] * 2)[{day}]"
        run = await vetodesk(
            "backtest", "SOL_USDT-4h.csv", "--strategy", strategy_file(entering(f"{known} > c"))
        )
        assert (run.status, "looks ahead" in run.text) == (status, bool(status)), run.text


async def test_the_backtest_runs_the_documented_example_and_refuses_a_peek(vetodesk):
    Path("SOL_USDT-4h.csv").write_text(HEADER + "".join(clean_lines(MARKET)))
    example = documented_example()
    assert len(example.read_text().splitlines()) <= 35
    run = await vetodesk("backtest", "SOL_USDT-4h.csv", "--strategy", "range.py", "--json")
    trades = json.loads(run.text)["trades"]
    assert {trade["setup"] for trade in trades} == {"range"}
    assert {"stop", "strategy exit"} <= {trade["reason"] for trade in trades}

    run = await vetodesk("backtest", "SOL_USDT-4h.csv", "--strategy", strategy_file(entering("ahead > c")))
    assert run.status == 2 and "mine looks ahead" in run.text and "Return" not in run.text
