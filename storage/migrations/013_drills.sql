-- The markets on which a drill has passed, with a digest of the key that it used.
CREATE TABLE passed_drills (
    account TEXT NOT NULL,
    market TEXT NOT NULL,
    key_digest TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (account, market, key_digest)
);

-- Written before a drill's first order, and removed once nothing of it is left at the exchange.
CREATE TABLE unfinished_drills (
    account TEXT NOT NULL,
    pair TEXT NOT NULL,
    PRIMARY KEY (account, pair)
);
