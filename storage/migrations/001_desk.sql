-- Times are milliseconds UTC and money is decimal text. `account` keeps the books of each mode,
-- exchange and testnet apart. A `body` is a whole value as JSON; the columns beside it are for queries.

CREATE TABLE cards (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL,
    pair TEXT NOT NULL,
    state TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX cards_by_state ON cards (account, state);
CREATE INDEX cards_by_pair ON cards (account, pair, id);

CREATE TABLE positions (
    id INTEGER PRIMARY KEY REFERENCES cards,
    account TEXT NOT NULL,
    pair TEXT NOT NULL,
    stage TEXT NOT NULL,
    closed_at INTEGER,
    result TEXT,
    body TEXT NOT NULL
);
CREATE INDEX positions_by_stage ON positions (account, stage, closed_at);

-- Positions that have ended with something left to settle: late funding, a lost entry, a question to the owner.
CREATE TABLE loose_ends (position INTEGER PRIMARY KEY REFERENCES positions);

CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    client_id TEXT NOT NULL UNIQUE,
    position INTEGER NOT NULL REFERENCES positions,
    body TEXT NOT NULL
);
CREATE INDEX orders_by_position ON orders (position);

CREATE TABLE fills (
    id INTEGER PRIMARY KEY,
    account TEXT NOT NULL,
    pair TEXT NOT NULL,
    trade_id TEXT NOT NULL,
    client_id TEXT NOT NULL REFERENCES orders (client_id),
    at INTEGER NOT NULL,
    quantity TEXT NOT NULL,
    price TEXT NOT NULL,
    fee TEXT NOT NULL,
    fee_coins TEXT NOT NULL,
    UNIQUE (account, pair, trade_id)
);
CREATE INDEX fills_by_order ON fills (client_id);

-- The latest scan of each pair.
CREATE TABLE scans (
    account TEXT NOT NULL,
    pair TEXT NOT NULL,
    candle INTEGER NOT NULL,
    at INTEGER NOT NULL,
    gate TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (account, pair)
);

CREATE TABLE journal (
    id INTEGER PRIMARY KEY,
    account TEXT NOT NULL,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    card INTEGER,
    text TEXT NOT NULL
);
CREATE INDEX journal_by_card ON journal (card);

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    card INTEGER,
    text TEXT NOT NULL,
    urgency INTEGER NOT NULL,
    picture BLOB,
    buttons TEXT NOT NULL DEFAULT '[]',
    failures INTEGER NOT NULL DEFAULT 0  -- while Telegram was otherwise answering
);

-- `cost` holds the worst case from before the call until its usage is known.
CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    agent TEXT NOT NULL,
    model TEXT NOT NULL,
    card INTEGER,
    outcome TEXT NOT NULL,
    cost TEXT NOT NULL,
    saved TEXT NOT NULL DEFAULT '0',
    input_tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    seconds REAL NOT NULL DEFAULT 0,
    prompt TEXT NOT NULL,
    answer TEXT NOT NULL DEFAULT ''
);
CREATE INDEX calls_by_time ON calls (at, agent, model, cost, saved);
CREATE INDEX calls_by_card ON calls (card);

CREATE TABLE replies (
    key TEXT PRIMARY KEY,
    expires_at INTEGER NOT NULL,
    cost TEXT NOT NULL,
    answer TEXT NOT NULL
);

CREATE TABLE controls (
    account TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (account, name)
);

-- The past hour of each rate limit.
CREATE TABLE uses (name TEXT NOT NULL, at INTEGER NOT NULL);
