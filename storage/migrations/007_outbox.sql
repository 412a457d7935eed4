-- A notice's buttons, as JSON, and how often it has failed while Telegram was otherwise answering.
ALTER TABLE outbox ADD COLUMN buttons TEXT NOT NULL DEFAULT '[]';
ALTER TABLE outbox ADD COLUMN failures INTEGER NOT NULL DEFAULT 0;
