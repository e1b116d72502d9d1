-- The tables of ../0001_runs.sql, and the nodes that share them.

-- IF NOT EXISTS would need the right to make a schema even where one has been made for this role.
DO $$ BEGIN
    IF to_regnamespace('cordon') IS NULL THEN
        CREATE SCHEMA cordon;
    END IF;
END $$;

CREATE TABLE version (applied bigint NOT NULL);
INSERT INTO version VALUES (0);

-- A node owns its runs for as long as it has a row here. An id is never used twice.
CREATE TABLE nodes (
    id    bigint      PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    url   text        NOT NULL,
    until timestamptz NOT NULL  -- after this, any node may delete the row
);

CREATE TABLE runs (
    key        bigserial PRIMARY KEY,
    run_id     text      NOT NULL,
    created_at bigint    NOT NULL,
    epoch      bigint    NOT NULL,  -- of its owner: a commit under another epoch is refused
    entries    bigint    NOT NULL,
    head       bytea     NOT NULL,
    sealed     boolean   NOT NULL,
    owner      bigint    NOT NULL,  -- a node, perhaps one that is gone, or 0
    deleted    boolean   NOT NULL DEFAULT false
) WITH (fillfactor = 50);  -- Each commit rewrites its run's row, and should find room in the page.
CREATE INDEX deleted_runs ON runs (key) WHERE deleted;

CREATE TABLE names (
    name text   COLLATE "C" PRIMARY KEY,
    run  bigint NOT NULL
);
CREATE INDEX names_by_run ON names (run);

CREATE TABLE entries (
    run  bigint,
    seq  bigint,
    body text NOT NULL,
    PRIMARY KEY (run, seq)
);

CREATE TABLE facts (
    run    bigint,
    kind   text COLLATE "C",
    name   bytea,
    number bigint,
    value  bytea NOT NULL,
    PRIMARY KEY (run, kind, name, number)
);
CREATE INDEX tokens ON facts (name, run) WHERE kind = 'token';
CREATE INDEX watchdogs ON facts (run) WHERE kind = 'watchdog';

-- The runs as journal/change.h has them.
CREATE VIEW run_rows AS
SELECT key, run_id, (SELECT name FROM names WHERE run = key AND name <> run_id) AS alias,
       created_at, epoch, entries, head, sealed::int::bigint AS sealed,
       coalesce((SELECT id FROM nodes WHERE id = owner), 0) AS owner
FROM runs WHERE NOT deleted;

-- Renews a node's lease, or gives it a new id if its row is gone. Returns all nodes, itself first.
CREATE FUNCTION renew(self bigint, own_url text, lease_ms bigint)
RETURNS TABLE (node bigint, node_url text) LANGUAGE plpgsql AS $$
DECLARE
    ends timestamptz := clock_timestamp() + lease_ms * interval '1 millisecond';
BEGIN
    -- A renewal that the node gave up on may still run, after a later one.
    UPDATE nodes SET until = greatest(until, ends) WHERE id = self;
    IF NOT FOUND THEN
        INSERT INTO nodes (url, until) VALUES (own_url, ends) RETURNING id INTO self;
    END IF;
    DELETE FROM nodes WHERE id IN
        (SELECT id FROM nodes WHERE until < clock_timestamp() AND id <> self FOR UPDATE SKIP LOCKED);
    RETURN QUERY SELECT id, url FROM nodes ORDER BY id <> self, id;
END $$;

-- Makes the node the run's owner under a new epoch, unless another node is. Returns the run.
-- The lock waits out a commit under way, so the row that is returned has the true end.
CREATE FUNCTION claim(wanted bigint, self bigint) RETURNS SETOF run_rows LANGUAGE plpgsql AS $$
DECLARE
    holder bigint;
BEGIN
    SELECT owner INTO holder FROM runs WHERE key = wanted FOR UPDATE;
    IF EXISTS (SELECT FROM nodes WHERE id = self) AND
       NOT EXISTS (SELECT FROM nodes WHERE id = holder AND id <> self) THEN
        UPDATE runs SET owner = self, epoch = epoch + 1 WHERE key = wanted;
    END IF;
    RETURN QUERY SELECT * FROM run_rows WHERE key = wanted;
END $$;

-- Stores a new run under its names, and returns its key: 0 if a name is taken.
CREATE FUNCTION add_run(new_run runs, alias text, predecessor bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
BEGIN
    new_run.key := nextval('runs_key_seq');
    INSERT INTO names VALUES (new_run.run_id, new_run.key) ON CONFLICT DO NOTHING;
    IF FOUND AND alias NOT IN ('', new_run.run_id) AND predecessor <> 0 THEN
        UPDATE names SET run = new_run.key WHERE name = alias AND run = predecessor;
    ELSIF FOUND AND alias NOT IN ('', new_run.run_id) THEN
        INSERT INTO names VALUES (alias, new_run.key) ON CONFLICT DO NOTHING;
    END IF;
    IF NOT FOUND THEN
        DELETE FROM names WHERE run = new_run.key;
        RETURN 0;
    END IF;
    INSERT INTO runs VALUES (new_run.*);
    RETURN new_run.key;
END $$;

-- One group commit. It is a single statement, so a node that freezes cannot leave a lock held.
-- The arrays are the columns of three tables: changes, entries, and other writes. The last two
-- name their change by its place. Returns each change's run, or 0 for a conflict.
CREATE FUNCTION commit_changes(
    c_key bigint[], c_epoch bigint[], c_base_entries bigint[], c_base_head bytea[],
    c_entries bigint[], c_head bytea[], c_sealed bigint[], c_run_id text[], c_alias text[],
    c_created_at bigint[], c_owner bigint[], c_predecessor bigint[],
    e_change bigint[], e_seq bigint[], e_body text[],
    w_change bigint[], w_what text[], w_kind text[], w_name bytea[], w_number bigint[],
    w_value bytea[])
RETURNS SETOF bigint LANGUAGE plpgsql AS $$
DECLARE
    keys bigint[] := c_key;
    k bigint;
    w record;
BEGIN
    FOR i IN 1 .. cardinality(c_key) LOOP
        IF c_key[i] > 0 THEN
            UPDATE runs SET entries = c_entries[i], head = c_head[i], sealed = c_sealed[i] <> 0
            WHERE key = c_key[i] AND epoch = c_epoch[i] AND entries = c_base_entries[i]
              AND head = c_base_head[i] AND NOT deleted;
            IF NOT FOUND THEN
                keys[i] := 0;
            END IF;
        ELSIF c_key[i] = 0 AND (c_predecessor[i] = 0 OR c_predecessor[i] = ANY (keys[:i - 1])) THEN
            keys[i] := add_run((0, c_run_id[i], c_created_at[i], c_epoch[i], c_entries[i],
                                c_head[i], c_sealed[i] <> 0, c_owner[i], false)::runs,
                               c_alias[i], c_predecessor[i]);
        END IF;
        RETURN NEXT keys[i];
    END LOOP;

    INSERT INTO entries
    SELECT keys[change], seq, body FROM unnest(e_change, e_seq, e_body) AS e (change, seq, body)
    WHERE keys[change] <> 0;

    FOR w IN SELECT * FROM unnest(w_change, w_what, w_kind, w_name, w_number, w_value)
                           AS w (change, what, kind, name, number, value) LOOP
        k := keys[w.change];
        CONTINUE WHEN k = 0;
        CASE w.what
        WHEN 'fact' THEN
            INSERT INTO facts VALUES (k, w.kind, w.name, w.number, w.value)
            ON CONFLICT (run, kind, name, number) DO UPDATE SET value = excluded.value;
        WHEN 'first' THEN
            INSERT INTO facts VALUES (k, w.kind, w.name, w.number, w.value) ON CONFLICT DO NOTHING;
        WHEN 'erase' THEN
            DELETE FROM facts
            WHERE run = k AND kind = w.kind AND name = w.name AND number = w.number;
        WHEN 'erase kind' THEN
            DELETE FROM facts WHERE run = k AND kind = w.kind;
        WHEN 'copy kind' THEN
            INSERT INTO facts SELECT k, kind, name, number, value FROM facts
            WHERE run = c_predecessor[w.change] AND kind = w.kind ON CONFLICT DO NOTHING;
        WHEN 'move kind' THEN
            UPDATE facts SET run = k WHERE run = c_predecessor[w.change] AND kind = w.kind;
        WHEN 'delete run' THEN
            UPDATE runs SET deleted = true WHERE key = k;
            DELETE FROM names WHERE run = k;
        END CASE;
    END LOOP;
END $$;

-- Removes some of what a deleted run has left. Returns 0 when no such run remains.
CREATE FUNCTION purge(most_entries bigint, most_facts bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    k bigint;
    left_over bigint;
BEGIN
    SELECT key, entries INTO k, left_over FROM runs WHERE deleted LIMIT 1 FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN 0;
    END IF;
    -- From the end, by range: a scan from the start would pass all the dead rows again each time.
    -- The count of a damaged run may be too high or too low.
    SELECT max(seq) + 1 INTO left_over FROM entries WHERE run = k AND seq < left_over;
    DELETE FROM entries WHERE run = k AND seq >= left_over - most_entries AND seq < left_over;
    UPDATE runs SET entries = coalesce(left_over - most_entries, 0) WHERE key = k;
    DELETE FROM facts WHERE ctid = ANY (ARRAY(SELECT ctid FROM facts WHERE run = k LIMIT most_facts));
    IF NOT FOUND AND left_over IS NULL THEN
        DELETE FROM entries WHERE run = k;
        DELETE FROM runs WHERE key = k;
    END IF;
    RETURN 1;
END $$;
