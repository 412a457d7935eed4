-- The names of the channels, people and outside agents that calls have come from.
CREATE TABLE callers (
    account TEXT NOT NULL,
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (account, key)
);

-- Whose plan it is. An analysis that came to no plan has no caller.
ALTER TABLE proposals ADD COLUMN caller TEXT;
UPDATE proposals SET caller = CASE
    WHEN json_extract(body, '$.origin') = 'owner' THEN 'owner'
    WHEN json_extract(body, '$.origin') = 'outside' THEN 'tradingview'
    WHEN json_extract(body, '$.idea') IS NOT NULL THEN 'strategy:swing'
    WHEN json_extract(body, '$.advised') IS NOT NULL THEN 'agents'
END WHERE json_valid(body);
CREATE INDEX proposals_by_caller ON proposals (account, currency, caller);

ALTER TABLE shadow_trades ADD COLUMN caller TEXT;
UPDATE shadow_trades SET caller = CASE
    WHEN card IS NULL THEN 'strategy:swing'
    ELSE (SELECT caller FROM proposals WHERE proposals.id = card)
END;
UPDATE shadow_trades SET body = json_set(body, '$.caller', caller) WHERE json_valid(body);
CREATE INDEX shadow_trades_without_card ON shadow_trades (account, currency, caller) WHERE card IS NULL;
