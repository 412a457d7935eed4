-- The latest ranking of each market whose most traded pairs the desk has followed.
CREATE TABLE rankings (
    account TEXT NOT NULL,
    market TEXT NOT NULL,
    month_end INTEGER NOT NULL,
    places INTEGER NOT NULL,
    pairs TEXT NOT NULL,
    whole INTEGER NOT NULL,
    PRIMARY KEY (account, market)
);
