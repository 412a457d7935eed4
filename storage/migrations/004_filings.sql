-- The watched companies' filings that have been dealt with. Shared by all accounts.
CREATE TABLE filings (
    ticker TEXT NOT NULL,
    accession TEXT NOT NULL,
    filed TEXT NOT NULL,  -- EDGAR's date, as 2025-10-14
    sentiment REAL,  -- of an 8-K that a model has read
    bought TEXT NOT NULL,  -- a Form 4's purchases and sales, in USD
    sold TEXT NOT NULL,
    planned INTEGER NOT NULL,
    PRIMARY KEY (ticker, accession)
);
