-- Columns named `epoch` hold epoch numbers, and views give their starts.
-- A `stream` is a value of the --group-by column, or '' in a run without groups.
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE epochs (epoch INTEGER PRIMARY KEY, start TEXT NOT NULL);

CREATE TABLE documents (
    position INTEGER PRIMARY KEY,  -- in order of arrival, from 0
    id TEXT NOT NULL UNIQUE,
    fingerprint BLOB NOT NULL,
    stream TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    late INTEGER NOT NULL,
    size INTEGER NOT NULL,  -- bytes of its contents
    copy_of INTEGER REFERENCES documents,
    copy_keys BLOB,  -- little-endian int64 hashes that its copies may share
    date TEXT,
    headline TEXT,
    carried TEXT  -- JSON
);
CREATE INDEX documents_by_epoch ON documents (stream, late, epoch, copy_of, size);
-- Apart, so that the tables are made without reading past all the text.
CREATE TABLE contents (
    position INTEGER PRIMARY KEY REFERENCES documents,
    title TEXT,
    text TEXT,
    -- The user's lists, with char(31) between their words
    locations TEXT,
    persons TEXT,
    organizations TEXT,
    keywords TEXT,
    embedding BLOB  -- the user's, as little-endian float32
);
CREATE TABLE skipped (file TEXT, row INTEGER, cause TEXT, UNIQUE (file, row, cause));

CREATE TABLE births (
    storyline TEXT PRIMARY KEY,
    stream TEXT NOT NULL,
    level TEXT NOT NULL,  -- incident, story or theme
    number INTEGER,  -- the sampler's; null for the storyline of a late document
    epoch INTEGER NOT NULL,
    founder INTEGER NOT NULL REFERENCES documents,
    UNIQUE (stream, level, number)
) WITHOUT ROWID;
CREATE INDEX births_by_epoch ON births (stream, epoch);
-- Where each document was placed, before any merge.
CREATE TABLE placements (
    position INTEGER PRIMARY KEY REFERENCES documents,
    incident TEXT NOT NULL,
    story TEXT NOT NULL,
    theme TEXT NOT NULL,
    probability REAL NOT NULL,
    typicality REAL,  -- the highest stands for its storyline; null for copies and late documents
    follows INTEGER REFERENCES documents,  -- the dd-CRP's link, or the document that a late one stays with
    follows_from INTEGER  -- a late one shares this level (0 is incident) and those above with that document
);
CREATE INDEX late_followers ON placements (follows) WHERE follows_from IS NOT NULL;
-- The dd-CRP's own numbering of a stream's posts.
CREATE TABLE ordinals (
    stream TEXT,
    ordinal INTEGER,
    epoch INTEGER NOT NULL,
    position INTEGER NOT NULL REFERENCES documents,
    PRIMARY KEY (stream, ordinal)
) WITHOUT ROWID;
CREATE INDEX ordinals_by_epoch ON ordinals (stream, epoch);
CREATE TABLE merges (
    stream TEXT NOT NULL,
    level TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    absorbed TEXT PRIMARY KEY,
    kept TEXT NOT NULL
);
CREATE INDEX merges_by_epoch ON merges (stream, epoch);
CREATE INDEX merges_by_kept ON merges (kept);
-- Of the run's granularity only.
CREATE TABLE events (
    stream TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    first_storyline TEXT NOT NULL,
    originals INTEGER NOT NULL,
    copies INTEGER NOT NULL,
    representative INTEGER NOT NULL REFERENCES documents,
    words TEXT NOT NULL,  -- JSON
    weights BLOB,  -- D²SEM's [popularity and the four channels, lags] little-endian float32
    PRIMARY KEY (stream, epoch, first_storyline)
);

-- One row for each leaf of the sampler's memory, the levels and the lexicon, as they stood after an epoch.
CREATE TABLE state (
    stream TEXT NOT NULL,
    part TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (stream, part, epoch, name)
);

-- Each absorbed id, of any level, and the one that it has become.
CREATE VIEW lineage AS
WITH RECURSIVE followed (absorbed, storyline) AS (
    SELECT absorbed, kept FROM merges WHERE kept NOT IN (SELECT absorbed FROM merges)
    UNION ALL
    SELECT merges.absorbed, storyline FROM followed JOIN merges ON kept = followed.absorbed
)
SELECT * FROM followed;

CREATE VIEW assignments AS
WITH
    merged AS MATERIALIZED (SELECT * FROM lineage),
    chosen (level) AS MATERIALIZED (
        SELECT json_extract(value, '$.granularity') FROM facts WHERE name = 'config'
    ),
    followed AS (
        SELECT
            position, probability, typicality,
            CASE level WHEN 'incident' THEN incident WHEN 'story' THEN story ELSE theme END AS first_storyline,
            coalesce(i.storyline, incident) AS incident,
            coalesce(s.storyline, story) AS story,
            coalesce(t.storyline, theme) AS theme,
            level
        FROM chosen CROSS JOIN placements
        LEFT JOIN merged AS i ON i.absorbed = incident
        LEFT JOIN merged AS s ON s.absorbed = story
        LEFT JOIN merged AS t ON t.absorbed = theme
    )
SELECT
    position, id, stream AS "group",
    CASE level WHEN 'incident' THEN incident WHEN 'story' THEN story ELSE theme END AS storyline,
    first_storyline, probability, incident, story, theme,
    (SELECT id FROM documents AS originals WHERE originals.position = documents.copy_of) AS copy_of,
    late, date, start AS epoch, headline, carried, epochs.epoch AS epoch_number, typicality
FROM followed JOIN documents USING (position) JOIN epochs USING (epoch);
