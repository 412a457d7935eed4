-- `running` holds the plans that are still being followed, and is NULL once all have ended.
CREATE TABLE chances (
    id INTEGER PRIMARY KEY,
    account TEXT NOT NULL,
    card INTEGER UNIQUE REFERENCES cards,
    pair TEXT NOT NULL,
    at INTEGER NOT NULL,
    missed INTEGER NOT NULL,
    body TEXT NOT NULL,
    running TEXT
);
CREATE INDEX chances_by_time ON chances (account, at);
CREATE INDEX chances_running ON chances (account) WHERE running IS NOT NULL;

-- The cards that the Reviewer has yet to study.
CREATE TABLE to_review (
    card INTEGER PRIMARY KEY REFERENCES cards,
    account TEXT NOT NULL,
    traded INTEGER NOT NULL
);
CREATE TRIGGER review_closed_position AFTER UPDATE OF stage ON positions
WHEN new.stage = 'closed' AND old.stage != 'closed'
BEGIN
    INSERT OR REPLACE INTO to_review VALUES (new.id, new.account, 1);
END;
CREATE TRIGGER review_missed_chance AFTER UPDATE OF running ON chances
WHEN new.running IS NULL AND new.missed AND new.card IS NOT NULL
BEGIN
    INSERT OR IGNORE INTO to_review VALUES (new.card, new.account, 0);
END;

CREATE TABLE lessons (
    id INTEGER PRIMARY KEY,
    retired INTEGER NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX lessons_by_status ON lessons (retired);
