-- Any write that can change a ranking marks its round, whoever makes it. A trigger's argument finds the rounds.
CREATE FUNCTION note_round_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'INSERT INTO round_change (round) SELECT DISTINCT round FROM (' || TG_ARGV[0] || ') AS found'
        || ' WHERE EXISTS (SELECT FROM call WHERE call.round = found.round AND call.seal IS NOT NULL)';
    RETURN NULL;
END $$;

DO $$
DECLARE
    watched record;
    event text;
BEGIN
    FOR watched IN SELECT * FROM (VALUES
        ('call', 'SELECT round FROM written'),
        ('target', 'SELECT round FROM written'),
        ('request', 'SELECT round FROM written'),
        ('model', 'SELECT (SELECT round FROM request WHERE id = written.request) AS round FROM written'),
        ('evaluation', 'SELECT (SELECT request.round FROM model JOIN request ON request.id = model.request'
            || ' WHERE model.id = written.model) AS round FROM written')
    ) AS tables (name, rounds) LOOP
        FOREACH event IN ARRAY ARRAY['insert', 'update'] LOOP
            EXECUTE 'CREATE TRIGGER note_' || event || ' AFTER ' || event || ' ON ' || watched.name
                || ' REFERENCING NEW TABLE AS written FOR EACH STATEMENT'
                || ' EXECUTE FUNCTION note_round_change(' || quote_literal(watched.rounds) || ')';
        END LOOP;
    END LOOP;
END $$;

-- For rounds that are stored already, the evaluations tell whether a single chain was a right answer.
UPDATE target SET fewest_chains = seen.chains
FROM (
    SELECT request.round, request.target,
        CASE WHEN bool_or(evaluation.unscored ->> 'ilddt_no_stereo' = 'no_interface') THEN 1 ELSE 2 END AS chains
    FROM evaluation JOIN model ON model.id = evaluation.model JOIN request ON request.id = model.request
    WHERE evaluation.is_current AND evaluation.reason IS NULL
    GROUP BY 1, 2
) AS seen
WHERE (seen.round, seen.target) = (target.round, target.number);

INSERT INTO round_change (round) SELECT DISTINCT round FROM call WHERE seal IS NOT NULL;
