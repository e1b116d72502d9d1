-- From this version on the store has a log: see journal/log/. An older Cordon would make, seal and
-- delete runs without their leaves, so a node of one can no longer renew its lease or commit to a
-- run that it holds.
LOCK TABLE runs IN EXCLUSIVE MODE;
UPDATE runs SET epoch = epoch + 1 WHERE owner IN (SELECT id FROM nodes);

-- A pending leaf has to outlive its run: see FACT_LOG_PENDING in journal/store/facts.h.
CREATE FUNCTION share_pending_leaf() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.number := NEW.number + 4 * NEW.run;
    NEW.run := -1;
    RETURN NEW;
END $$;

CREATE TRIGGER pending_leaves BEFORE INSERT ON facts FOR EACH ROW
WHEN (NEW.kind = 'log-pending' AND NEW.run > 0) EXECUTE FUNCTION share_pending_leaf();
