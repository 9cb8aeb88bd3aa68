-- Operational state, which replay never reads. `expires` is in milliseconds since 1970.
CREATE TABLE notes (key TEXT PRIMARY KEY, value BLOB NOT NULL, expires INTEGER);
CREATE INDEX notes_by_expiry ON notes (expires) WHERE expires IS NOT NULL;
