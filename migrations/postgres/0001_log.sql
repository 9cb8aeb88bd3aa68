-- `body` is the event. The other columns follow from the bodies, and verification recomputes them.
CREATE TABLE events (
    position bigint PRIMARY KEY,
    version  bigint NOT NULL,
    stream   text COLLATE "C" NOT NULL,
    key      bytea,          -- digest of the actor and the idempotency key
    hash     bytea NOT NULL, -- leaf hash of the body
    nodes    bytea,          -- roots of the subtrees of 16 or more leaves that end here
    body     bytea NOT NULL  -- not jsonb, which reorders keys and refuses NUL
);
CREATE UNIQUE INDEX events_by_stream ON events (stream, version);
CREATE UNIQUE INDEX events_by_key ON events (key) WHERE key IS NOT NULL;

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN RAISE EXCEPTION 'the log is append-only'; END $$;
CREATE TRIGGER events_refuse_change BEFORE UPDATE OR DELETE OR TRUNCATE ON events
FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

-- One row, which writers lock: the number of events, and the roots of the perfect subtrees that
-- cover them.
CREATE TABLE head (size bigint NOT NULL, peaks bytea NOT NULL);
INSERT INTO head VALUES (0, '');

-- Operational state, which replay never reads. `expires` is in milliseconds since 1970.
CREATE TABLE notes (key text COLLATE "C" PRIMARY KEY, value bytea NOT NULL, expires bigint);
CREATE INDEX notes_by_expiry ON notes (expires) WHERE expires IS NOT NULL;
