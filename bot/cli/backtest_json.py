"""What a backtest found, as data. Released keys keep their meaning."""

from collections import Counter
from decimal import Decimal
from typing import Any

from bot.cli.backtest_notes import explanations
from bot.cli.backtest_report import BacktestReport
from trading.analytics.equity_curve import EquityCurve
from trading.model.position import Position
from trading.simulation.backtest_result import BacktestResult

Data = dict[str, Any]


def data_of(report: BacktestReport) -> Data:
    def of(result: BacktestResult) -> Data:
        notes = list(explanations(result, report.remarks, brief=False))
        trades = [_trade(trade, result.test.archive.labels[trade.pair]) for trade in result.trades]
        return {"summary": _summary(result) | {"notes": notes}, "trades": trades}

    alone = {"alone": {each.name: of(each) for each in report.alone}} if report.alone else {}
    return of(report.result) | alone


def _summary(result: BacktestResult) -> Data:
    test, overall, scaled = result.test, result.performance, result.scaled_holding
    capital, labels, spell = test.limits.capital, test.archive.labels, result.equity.longest_under_water
    lists = test.top.since(test.start) if test.top else {}
    return {
        "start": test.start.isoformat(),
        "end": test.archive.end.isoformat(),
        "strategies": list(test.strategies),
        "timeframe": str(test.timeframe),
        "pairs": test.archive.markets,
        "currency": test.archive.currency,
        "capital": capital,
        "final_equity": capital + overall.net,
        "pnl": overall.net,
        "fees": result.fees,
        "funding": result.funding,
        **_of_curve(result.equity),
        "return_pct": 100 * overall.net / capital,
        "largest_fall": result.equity.largest_fall,
        "longest_under_water_days": spell.span.days if spell else 0,
        "longest_under_water_from": spell and spell.since.isoformat(),
        "longest_under_water_until": spell.until.isoformat() if spell and spell.recovered else None,
        "best_five_share_pct": _percent(result.best_share),
        **_of_curve(result.holding, "holding_"),
        "scaled_holding_exposure_pct": _percent(result.exposure),
        "scaled_holding_return_pct": scaled and 100 * scaled.total_return,
        "scaled_holding_max_drawdown_pct": scaled and 100 * scaled.max_drawdown,
        "trades": overall.trades,
        "wins": overall.wins,
        "profit_factor": overall.profit_factor,
        "mean_r": overall.expectancy,
        "mean_r_standard_error": result.standard_error,
        "years": _years(result),
        "signals": result.signals,
        "skipped": dict(test.skipped.most_common()),
        "breakers_tripped": dict(test.tripped),
        "drawdown_lifts": test.owner.lifts,
        "top": {f"{month:%Y-%m}": [labels[pair] for pair in pairs] for month, pairs in lists.items()} or None,
        "delisted": {
            labels[pair]: test.archive.finest(pair).end.isoformat() for pair in test.archive.delisted()
        },
    }


def _of_curve(curve: EquityCurve, prefix: str = "") -> Data:
    sharpe = curve.sharpe
    return {
        f"{prefix}return_pct": 100 * curve.total_return,
        f"{prefix}max_drawdown_pct": 100 * curve.max_drawdown,
        f"{prefix}volatility_pct": _percent(curve.volatility),
        f"{prefix}sharpe": sharpe and sharpe.ratio,
        f"{prefix}sharpe_standard_error": sharpe and sharpe.standard_error,
    }


def _years(result: BacktestResult) -> list[Data]:
    held, returns = result.holding.by_year(), result.year_returns()
    opened = Counter(trade.opened_at.year for trade in result.trades)
    return [
        {
            "year": year,
            "pnl": part.pnl,
            "return_pct": 100 * returns[year],
            "holding_return_pct": 100 * held[year].total_return,
            "entries": opened[year],
        }
        for year, part in result.equity.by_year().items()
    ]


def _trade(trade: Position, label: str) -> Data:
    plan = trade.plan
    return {
        "pair": label,
        "side": plan.side,
        "strategy": plan.strategy,
        "setup": plan.setup,
        "opened_at": trade.opened_at.isoformat(),
        "closed_at": trade.ended_at.isoformat(),
        "entry": trade.entry,
        "exit": trade.exit,
        "stop": plan.exits.stop,
        "target": plan.exits.targets[0].price if plan.exits.targets else None,
        "quantity": trade.quantity,
        "fees": trade.fees,
        "funding": trade.funding,
        "pnl": trade.pnl,
        "risk": trade.planned_loss,
        "r": trade.r_multiple,
        "reason": trade.close_reason,
    }


def _percent(share: Decimal | float | None) -> float | None:
    return None if share is None else 100 * float(share)
