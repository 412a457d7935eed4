-- What the owner has told the agents about how they trade.
CREATE TABLE playbooks (
    account TEXT NOT NULL,
    readers TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (account, readers)
);
