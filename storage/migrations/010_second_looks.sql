-- Each look at an open position. Advice to change it is `running` until its `gain` in R is known.
CREATE TABLE second_looks (
    id INTEGER PRIMARY KEY,
    account TEXT NOT NULL,
    position INTEGER NOT NULL REFERENCES positions (id),
    at INTEGER NOT NULL,
    claimed_at INTEGER,
    body TEXT NOT NULL,
    running TEXT,
    gain REAL
);
CREATE INDEX second_looks_by_position ON second_looks (position, at);
CREATE INDEX second_looks_running ON second_looks (account) WHERE running IS NOT NULL;
CREATE INDEX second_looks_scored ON second_looks (account) WHERE gain IS NOT NULL;
