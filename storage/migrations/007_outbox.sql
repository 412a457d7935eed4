-- A notice's buttons, as JSON.
ALTER TABLE outbox ADD COLUMN buttons TEXT NOT NULL DEFAULT '[]';
