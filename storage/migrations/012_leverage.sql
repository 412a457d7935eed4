-- The isolated leverage at which an entry is made. Until now it was always 1.
ALTER TABLE orders ADD COLUMN leverage INTEGER NOT NULL DEFAULT 1;
