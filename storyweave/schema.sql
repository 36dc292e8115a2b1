-- Columns named `epoch` hold epoch numbers, and views give their starts.
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE epochs (epoch INTEGER PRIMARY KEY, start TEXT NOT NULL);

CREATE TABLE documents (
    position INTEGER PRIMARY KEY,  -- in order of arrival, from 0
    id TEXT NOT NULL UNIQUE,
    fingerprint BLOB NOT NULL,
    epoch INTEGER NOT NULL,
    late INTEGER NOT NULL,
    size INTEGER NOT NULL,  -- bytes of title, text and lists
    date TEXT,
    headline TEXT,
    carried TEXT  -- JSON
);
CREATE INDEX documents_by_epoch ON documents (late, epoch, size);
-- Apart, so that the tables are made without reading past all the text.
CREATE TABLE contents (
    position INTEGER PRIMARY KEY REFERENCES documents,
    title TEXT,
    text TEXT,
    lists TEXT  -- JSON
);
CREATE TABLE skipped (file TEXT, row INTEGER, cause TEXT, UNIQUE (file, row, cause));

CREATE TABLE births (
    storyline TEXT PRIMARY KEY,
    number INTEGER UNIQUE,  -- the sampler's; null for the storyline of a late document
    epoch INTEGER NOT NULL,
    founder INTEGER NOT NULL REFERENCES documents
);
CREATE INDEX births_by_epoch ON births (epoch);
CREATE TABLE placements (
    position INTEGER PRIMARY KEY REFERENCES documents,
    first_storyline TEXT NOT NULL,
    probability REAL NOT NULL
);
CREATE INDEX placements_by_storyline ON placements (first_storyline);
CREATE TABLE merges (epoch INTEGER NOT NULL, absorbed TEXT PRIMARY KEY, kept TEXT NOT NULL);
CREATE INDEX merges_by_epoch ON merges (epoch);
CREATE INDEX merges_by_kept ON merges (kept);
CREATE TABLE events (
    epoch INTEGER NOT NULL,
    first_storyline TEXT NOT NULL,
    documents INTEGER NOT NULL,
    representative INTEGER NOT NULL REFERENCES documents,
    words TEXT NOT NULL,  -- JSON
    weights BLOB NOT NULL,  -- [popularity and the four channels, lags] little-endian float32
    PRIMARY KEY (epoch, first_storyline)
);

-- One row for each leaf of the sampler's memory and of the lexicon, as they stood after an epoch.
CREATE TABLE state (
    part TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (part, epoch, name)
);

CREATE VIEW lineage AS
WITH RECURSIVE followed (first_storyline, storyline) AS (
    SELECT storyline, storyline FROM births WHERE storyline NOT IN (SELECT absorbed FROM merges)
    UNION ALL
    SELECT absorbed, storyline FROM followed JOIN merges ON kept = first_storyline
)
SELECT * FROM followed;

CREATE VIEW assignments AS
SELECT position, id, storyline, first_storyline, probability, late, date, start AS epoch, headline, carried
FROM documents JOIN placements USING (position) JOIN lineage USING (first_storyline) JOIN epochs USING (epoch);
