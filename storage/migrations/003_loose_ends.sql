-- Positions that have ended with something left to settle: late funding, a lost entry, a question to the owner.
CREATE TABLE loose_ends (position INTEGER PRIMARY KEY REFERENCES positions);
