-- Facts that belong to a team: see journal/store/team.h.

-- The key under which a run finds its team's facts, or 0 once it has passed them on.
CREATE FUNCTION team_of(k bigint) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN coalesce((SELECT number FROM facts WHERE run = k AND kind = 'team'), k);
END $$;

CREATE FUNCTION take_team(k bigint, predecessor bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    team bigint := team_of(predecessor);
BEGIN
    DELETE FROM facts WHERE run = predecessor AND kind = 'team';
    INSERT INTO facts VALUES (k, 'team', '', team, ''), (predecessor, 'team', '', 0, '');
END $$;

-- One group commit. It is a single statement, so a node that freezes cannot leave a lock held.
-- The arrays are the columns of three tables: changes, entries, and other writes. The last two
-- name their change by its place. Returns each change's run, or 0 for a conflict.
CREATE OR REPLACE FUNCTION commit_changes(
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
        IF starts_with(w.what, 'team ') THEN
            k := team_of(k);
            w.what := substr(w.what, 6);
        END IF;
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
        WHEN 'copy kind' THEN
            INSERT INTO facts SELECT k, kind, name, number, value FROM facts
            WHERE run = c_predecessor[w.change] AND kind = w.kind ON CONFLICT DO NOTHING;
        WHEN 'take team' THEN
            PERFORM take_team(k, c_predecessor[w.change]);
        WHEN 'delete run' THEN
            UPDATE runs SET deleted = true WHERE key = k;
            DELETE FROM names WHERE run = k;
        END CASE;
    END LOOP;
END $$;

-- Removes some of the team's facts under a key, or some of the others, and returns how many. It
-- goes from kind to kind, so as not to pass over those that stay.
CREATE FUNCTION purge_facts(k bigint, of_team boolean, most bigint, most_bytes bigint,
                            team_kinds text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    next_kind text COLLATE "C" := '';
    removed bigint;
BEGIN
    LOOP
        SELECT kind INTO next_kind FROM facts WHERE run = k AND kind > next_kind ORDER BY kind LIMIT 1;
        IF NOT FOUND THEN
            RETURN 0;
        END IF;
        EXIT WHEN next_kind <> 'team' AND (strpos(team_kinds, ' ' || next_kind || ' ') > 0) = of_team;
    END LOOP;
    DELETE FROM facts WHERE ctid = ANY (ARRAY(
        SELECT id FROM (
            SELECT id, sum(size) OVER (ORDER BY id) - size AS ahead FROM (
                SELECT ctid AS id, length(value) AS size FROM facts
                WHERE run = k AND kind = next_kind LIMIT most) AS sizes) AS sums
        WHERE ahead < most_bytes));
    GET DIAGNOSTICS removed = ROW_COUNT;
    RETURN removed;
END $$;

-- Removes some of what a deleted run has left. Returns 0 when no such run remains.
CREATE FUNCTION purge(most_entries bigint, most_facts bigint, most_bytes bigint, team_kinds text) RETURNS bigint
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
    IF purge_facts(team_of(k), true, most_facts, most_bytes, team_kinds) +
       purge_facts(k, false, most_facts, most_bytes, team_kinds) = 0 AND left_over IS NULL THEN
        DELETE FROM facts WHERE run = k AND kind = 'team';
        DELETE FROM entries WHERE run = k;
        DELETE FROM runs WHERE key = k;
    END IF;
    RETURN 1;
END $$;
