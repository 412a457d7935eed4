-- The message in each chat that keeps the desk's state in view.
CREATE TABLE pinned_messages (
    account TEXT NOT NULL,
    chat INTEGER NOT NULL,
    message INTEGER NOT NULL,
    edited_at INTEGER NOT NULL,
    PRIMARY KEY (account, chat)
);
