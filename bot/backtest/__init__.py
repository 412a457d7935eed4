"""`vetodesk backtest`: the desk's signals, limits and exits over history, without its database."""
