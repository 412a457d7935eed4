-- Up to when every price has been seen, on the pairs where something waits for one.
CREATE TABLE watched_pairs (
    account TEXT NOT NULL,
    pair TEXT NOT NULL,
    until INTEGER NOT NULL,
    PRIMARY KEY (account, pair)
);
