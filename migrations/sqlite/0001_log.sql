-- `body` is the event. The other columns follow from the bodies, and verification recomputes them.
CREATE TABLE events (
    position INTEGER PRIMARY KEY,
    stream   TEXT NOT NULL,
    version  INTEGER NOT NULL,
    key      BLOB,          -- digest of the actor and the idempotency key
    hash     BLOB NOT NULL, -- leaf hash of the body
    nodes    BLOB,          -- roots of the subtrees of 16 or more leaves that end here
    body     BLOB NOT NULL
);
CREATE UNIQUE INDEX events_by_stream ON events (stream, version);
CREATE UNIQUE INDEX events_by_key ON events (key) WHERE key IS NOT NULL;

CREATE TRIGGER events_refuse_update BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TRIGGER events_refuse_delete BEFORE DELETE ON events
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;

-- One row: the number of events, and the roots of the perfect subtrees that cover them.
CREATE TABLE head (size INTEGER NOT NULL, peaks BLOB NOT NULL);
INSERT INTO head VALUES (0, x'');
