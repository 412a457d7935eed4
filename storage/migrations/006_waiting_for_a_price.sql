-- Up to when every price has been seen, on the pairs where something waits for one.
CREATE TABLE watched_pairs (
    account TEXT NOT NULL,
    pair TEXT NOT NULL,
    until INTEGER NOT NULL,
    PRIMARY KEY (account, pair)
);

-- The levels at which the owner wants to be told. A row goes when it rings.
CREATE TABLE price_alerts (
    account TEXT NOT NULL,
    token TEXT NOT NULL,
    pair TEXT NOT NULL,
    level TEXT NOT NULL,
    rising INTEGER NOT NULL,
    set_at INTEGER NOT NULL,
    PRIMARY KEY (account, token)
);

-- Signals that met a blackout, to be offered when it ends.
CREATE TABLE deferred_signals (
    account TEXT NOT NULL,
    pair TEXT NOT NULL,
    candle INTEGER NOT NULL,
    PRIMARY KEY (account, pair)
);

-- The agent that objected to the owner's own plan.
ALTER TABLE proposals ADD COLUMN objector TEXT;
CREATE INDEX proposals_objected_to ON proposals (objector) WHERE objector IS NOT NULL;

-- "waiting" was an end: nothing watched such a plan.
UPDATE proposals SET state = 'held' WHERE state = 'waiting';
