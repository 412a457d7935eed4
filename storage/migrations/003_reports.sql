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
    estimated INTEGER NOT NULL,
    PRIMARY KEY (account, closed_at, id)
) WITHOUT ROWID;

CREATE INDEX calls_by_bill ON calls (at, card, cost);
CREATE INDEX cards_by_age ON cards (account, created_at);

-- The past 30 days of scans. A look that ends at the same gate on the same candle is not kept twice.
CREATE TABLE past_scans (
    account TEXT NOT NULL,
    pair TEXT NOT NULL,
    candle INTEGER NOT NULL,
    at INTEGER NOT NULL,
    gate TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (account, at, pair)
) WITHOUT ROWID;

CREATE TRIGGER keep_past_scans BEFORE INSERT ON scans
WHEN NOT EXISTS (
    SELECT 1 FROM scans
    WHERE (account, pair, candle, gate) = (new.account, new.pair, new.candle, new.gate)
)
BEGIN
    INSERT OR REPLACE INTO past_scans VALUES (new.account, new.pair, new.candle, new.at, new.gate, new.reason);
    DELETE FROM past_scans WHERE account = new.account AND at < new.at - 30 * 86400000;
END;
