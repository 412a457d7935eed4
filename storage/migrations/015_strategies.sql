-- Each strategy looks at each pair, so a scan and a deferred signal name theirs.
DROP TRIGGER keep_past_scans;
ALTER TABLE scans RENAME TO scans_before;
ALTER TABLE past_scans RENAME TO past_scans_before;
ALTER TABLE deferred_signals RENAME TO deferred_signals_before;

CREATE TABLE scans (
    account TEXT NOT NULL,
    pair TEXT NOT NULL,
    candle INTEGER NOT NULL,
    at INTEGER NOT NULL,
    gate TEXT NOT NULL,
    reason TEXT NOT NULL,
    strategy TEXT NOT NULL,
    PRIMARY KEY (account, pair, strategy)
);
-- The key's columns come first, or the integrity check of SQLite 3.40 reports NULLs that are not there.
CREATE TABLE past_scans (
    account TEXT NOT NULL,
    at INTEGER NOT NULL,
    pair TEXT NOT NULL,
    strategy TEXT NOT NULL,
    candle INTEGER NOT NULL,
    gate TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (account, at, pair, strategy)
) WITHOUT ROWID;
CREATE TABLE deferred_signals (
    account TEXT NOT NULL,
    pair TEXT NOT NULL,
    strategy TEXT NOT NULL,
    candle INTEGER NOT NULL,
    PRIMARY KEY (account, pair, strategy)
);

INSERT INTO scans SELECT *, 'swing' FROM scans_before;
INSERT INTO past_scans SELECT account, at, pair, 'swing', candle, gate, reason FROM past_scans_before;
INSERT INTO deferred_signals SELECT account, pair, 'swing', candle FROM deferred_signals_before;
DROP TABLE scans_before;
DROP TABLE past_scans_before;
DROP TABLE deferred_signals_before;

CREATE TRIGGER keep_past_scans BEFORE INSERT ON scans
WHEN NOT EXISTS (
    SELECT 1 FROM scans
    WHERE (account, pair, strategy, candle, gate) = (new.account, new.pair, new.strategy, new.candle, new.gate)
)
BEGIN
    INSERT OR REPLACE INTO past_scans
    VALUES (new.account, new.at, new.pair, new.strategy, new.candle, new.gate, new.reason);
    DELETE FROM past_scans WHERE account = new.account AND at < new.at - 30 * 86400000;
END;

-- The strategy that a card counts for. Somebody's own idea has none.
ALTER TABLE proposals ADD COLUMN strategy TEXT;
UPDATE proposals SET strategy = 'swing'
WHERE json_valid(body) AND json_extract(body, '$.origin') IN ('signal', 'schedule', 'request');

-- A strategy that the owner has switched in the chat, or that a fault has switched off.
CREATE TABLE strategy_switches (
    account TEXT NOT NULL,
    name TEXT NOT NULL,
    enabled INTEGER NOT NULL,
    listed INTEGER NOT NULL,
    fault TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (account, name)
);

CREATE TABLE muted_pairs (
    account TEXT NOT NULL,
    pair TEXT NOT NULL,
    until INTEGER NOT NULL,
    PRIMARY KEY (account, pair)
);
