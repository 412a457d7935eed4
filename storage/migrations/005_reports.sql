-- One row for each closed position, written with it, so that a report need not add up every fill again.
CREATE TABLE trades (
    account TEXT NOT NULL,
    closed_at INTEGER NOT NULL,
    id INTEGER NOT NULL UNIQUE REFERENCES positions,
    opened_at INTEGER NOT NULL,
    pair TEXT NOT NULL,
    currency TEXT NOT NULL,
    side TEXT NOT NULL,
    setup TEXT NOT NULL,
    reason TEXT NOT NULL,
    quantity TEXT NOT NULL,
    entry TEXT NOT NULL,
    exit TEXT NOT NULL,
    fees TEXT NOT NULL,
    funding TEXT NOT NULL,
    dust TEXT NOT NULL,
    result TEXT NOT NULL,
    r_multiple TEXT NOT NULL,
    PRIMARY KEY (account, closed_at, id)
) WITHOUT ROWID;

-- The past month of scans. `scans` holds the latest of each pair, which every cycle reads.
CREATE TABLE past_scans (
    account TEXT NOT NULL,
    pair TEXT NOT NULL,
    candle INTEGER NOT NULL,
    at INTEGER NOT NULL,
    gate TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (account, candle, pair)
) WITHOUT ROWID;
