-- The path of each closed trade. The columns are the fields of `PostMortem`.
CREATE TABLE post_mortems (
    id INTEGER PRIMARY KEY REFERENCES positions,
    best TEXT NOT NULL,
    best_r REAL NOT NULL,
    best_at INTEGER NOT NULL,
    worst TEXT NOT NULL,
    worst_r REAL NOT NULL,
    worst_at INTEGER NOT NULL,
    unseen_seconds INTEGER NOT NULL,
    followed_until INTEGER NOT NULL,
    complete INTEGER NOT NULL,
    after_best TEXT NOT NULL,
    after_best_r REAL NOT NULL,
    after_worst TEXT NOT NULL,
    after_worst_r REAL NOT NULL,
    target TEXT,
    target_at INTEGER,
    worst_before_target TEXT,
    worst_before_target_r REAL,
    wicked INTEGER NOT NULL,
    wider_stop_r REAL,
    early_profit_r REAL
);

-- The trades whose candles have yet to be read, and from when. Their reviews wait for that.
CREATE TABLE post_mortems_due (
    id INTEGER PRIMARY KEY REFERENCES positions,
    account TEXT NOT NULL,
    due_at INTEGER NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX post_mortems_by_due ON post_mortems_due (account, due_at);
INSERT INTO post_mortems_due (id, account, due_at)
SELECT id, account, closed_at FROM trades WHERE id IN (SELECT card FROM to_review);

-- Not before the exit's one-minute candle has closed.
CREATE TRIGGER follow_closed_trade AFTER INSERT ON trades
BEGIN
    INSERT OR REPLACE INTO post_mortems_due (id, account, due_at) VALUES (new.id, new.account, new.closed_at + 65000);
END;
CREATE TRIGGER forget_reopened_trade AFTER DELETE ON trades
BEGIN
    DELETE FROM post_mortems WHERE id = old.id;
    DELETE FROM post_mortems_due WHERE id = old.id;
END;
