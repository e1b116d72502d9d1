-- Leases that depend on no clock, and that notice a restored dump.

-- A node of an earlier storage version can no longer renew, claim or commit to a run that it holds. Its row
-- stays until its lease has surely ended.
LOCK TABLE runs IN EXCLUSIVE MODE;
UPDATE runs SET epoch = epoch + 1 WHERE owner IN (SELECT id FROM nodes);
DROP FUNCTION renew, claim;

ALTER TABLE nodes
    ALTER id DROP IDENTITY,
    DROP until,
    ADD renewals bigint NOT NULL DEFAULT 1;

-- Renews a node's lease, and returns all nodes, itself first. `known` is the count of renewals that
-- the node has had acknowledged. `silent` has a row for each node whose lease it has seen run out:
-- the id, and the count at which it stopped.
CREATE FUNCTION renew_lease(storage_version bigint, self bigint, own_url text, known bigint,
                            silent bigint[])
RETURNS TABLE (node bigint, node_url text, node_renewals bigint) LANGUAGE plpgsql AS $$
BEGIN
    IF storage_version IS DISTINCT FROM (SELECT applied FROM version) THEN
        RAISE 'its storage version is no longer this node''s: upgrade or restart the node';
    END IF;
    UPDATE nodes SET renewals = renewals + 1 WHERE id = self AND renewals >= known;
    IF NOT FOUND THEN
        -- A lower count means that the database has gone back in time, by a restore or a failover.
        -- The node's runs may then be ahead of it, so the node starts again under a new id.
        DELETE FROM nodes WHERE id = self;
        -- A sequence would go back with the database, and repeat an id that is still in use. The
        -- clock only has to miss that one microsecond. ON CONFLICT needs the table's index, so no
        -- node joins while a restore is still loading rows.
        self := (extract(epoch FROM clock_timestamp()) * 1000000)::bigint;
        LOOP
            INSERT INTO nodes VALUES (self, own_url) ON CONFLICT (id) DO NOTHING;
            EXIT WHEN FOUND;
            self := self + 1;
        END LOOP;
    END IF;
    FOR i IN 1 .. coalesce(array_length(silent, 1), 0) LOOP
        DELETE FROM nodes WHERE id <> self AND id IN
            (SELECT id FROM nodes WHERE id = silent[i][1] AND renewals = silent[i][2]
             FOR UPDATE SKIP LOCKED);
    END LOOP;
    RETURN QUERY SELECT id, url, renewals FROM nodes ORDER BY id <> self, id;
END $$;

-- Makes the node the run's owner under a new epoch, unless another node is. Returns the run.
-- The lock waits out a commit under way, so the row that is returned has the true end. A run that
-- stays locked returns nothing, so that the connection is soon free for other runs.
CREATE FUNCTION claim_run(wanted bigint, self bigint) RETURNS SETOF run_rows
LANGUAGE plpgsql SET lock_timeout = '50ms' AS $$
DECLARE
    holder bigint;
BEGIN
    SELECT owner INTO holder FROM runs WHERE key = wanted FOR UPDATE;
    IF EXISTS (SELECT FROM nodes WHERE id = self) AND
       NOT EXISTS (SELECT FROM nodes WHERE id = holder AND id <> self) THEN
        UPDATE runs SET owner = self, epoch = epoch + 1 WHERE key = wanted;
    END IF;
    RETURN QUERY SELECT * FROM run_rows WHERE key = wanted;
EXCEPTION WHEN lock_not_available THEN
    RETURN;
END $$;
