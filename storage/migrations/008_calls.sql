-- The calls of the last days, so that a question's button outlives a restart and a repeat is recognized.
CREATE TABLE received_calls (
    account TEXT NOT NULL,
    token TEXT NOT NULL,
    caller_key TEXT NOT NULL,
    caller_name TEXT NOT NULL,
    text TEXT NOT NULL,
    read_by TEXT NOT NULL,
    posted_at INTEGER NOT NULL,
    card INTEGER,
    PRIMARY KEY (account, token)
);
