-- The schema `results` is for people who query by hand. Names that begin with an underscore are private.
CREATE SCHEMA results;

-- For each server, target and blindness, the request that counts, with its first model.
CREATE VIEW results._first AS
SELECT asked.*, first.id AS model, first.received_at, evaluation.id AS evaluation, evaluation.reason, scorer.versions
FROM (
    SELECT DISTINCT ON (request.round, request.target, call.is_blind, request.server)
        request.round, request.target, call.is_blind, request.server, request.id AS request, call.stoichiometry_given,
        server_version.profile ->> 'method_version' AS method_version,
        server_version.profile -> 'takes' ? 'ligand' AS takes_ligands
    FROM request
    JOIN call ON (call.round, call.number) = (request.round, request.call)
    JOIN server_version ON (server_version.server, server_version.number) = (request.server, request.server_version)
    WHERE call.seal IS NOT NULL AND request.judged_model IS NULL AND request.state <> 'skipped'
    ORDER BY request.round, request.target, call.is_blind, request.server, request.state <> 'sent', request.call DESC
) AS asked
LEFT JOIN LATERAL (
    SELECT model.id, message.received_at FROM model JOIN message ON message.id = model.message
    WHERE model.request = asked.request AND model.rank = 1 AND model.reason IS NULL
    ORDER BY message.received_at DESC, message.id DESC, model.id DESC LIMIT 1
) AS first ON true
LEFT JOIN evaluation ON evaluation.model = first.id AND evaluation.is_current
LEFT JOIN scorer ON scorer.id = evaluation.scorer;

CREATE VIEW results._target AS
SELECT target.round, target.number, target.round || '_' || lpad(target.number::text, 8, '0') AS target, round.kind,
    coalesce(round.week, (round.created_at AT TIME ZONE 'UTC')::date) AS day, target.entry, target.categories,
    CASE WHEN cardinality(target.polymers) > 1 THEN 'heteromer'
        WHEN target.fewest_chains > 1 THEN 'homo-oligomer' WHEN target.fewest_chains = 1 THEN 'monomer' END AS state,
    target.cluster, coalesce(reference.release_date, round.week + 4) AS release_date,
    target.reference IS NOT NULL AS has_reference, target.reason
FROM target
JOIN round ON round.name = target.round
LEFT JOIN reference ON (reference.round, reference.target, reference.file) = (target.round, target.number,
    target.reference);

CREATE VIEW results._prediction AS
SELECT first.*, target.target AS target_name, target.day, target.state, target.has_reference, server.name,
    server.is_public,
    NOT first.is_blind AND coalesce(target.release_date < (
        SELECT (profile ->> 'training_cutoff')::date FROM server_version
        WHERE server = first.server AND profile ->> 'method_version' = first.method_version ORDER BY number DESC LIMIT 1
    ), false) AS in_training
FROM results._first AS first
JOIN results._target AS target ON (target.round, target.number) = (first.round, first.target)
JOIN server ON server.id = first.server;

CREATE VIEW results.target AS
SELECT round, target, kind, day, entry, categories, state, cluster, release_date, has_reference, reason, (
    SELECT CASE WHEN mean < 0.5 THEN 'hard' WHEN mean < 0.75 THEN 'medium' WHEN mean >= 0.75 THEN 'easy' END
    FROM (
        SELECT round(avg(evaluation.chain_lddt) FILTER (WHERE one.is_public AND NOT one.in_training)::numeric,
            6) AS mean
        FROM results._prediction AS one LEFT JOIN evaluation ON evaluation.id = one.evaluation
        WHERE (one.round, one.target) = (target.round, target.number)
            AND one.is_blind = EXISTS (SELECT FROM call WHERE call.round = target.round AND is_blind
                AND seal IS NOT NULL)
    ) AS rated
) AS difficulty
FROM results._target AS target;

CREATE VIEW results.prediction AS
SELECT round, target_name AS target, day, name AS server, server AS server_id, is_public, is_blind, in_training,
    method_version, stoichiometry_given, model IS NOT NULL AS answered, received_at
FROM results._prediction;

CREATE VIEW results._ligand AS
SELECT ligand.*, ligand.kind IN ('nucleotide', 'peptide')
    OR NOT EXISTS (SELECT FROM irrelevant_component WHERE component = upper(ligand.component)) AS is_relevant
FROM ligand;

-- Each compound weighs the same, by the mean of its copies in its best assembly. -1 is a miss.
CREATE FUNCTION results._of_ligands(bigint, measure) RETURNS float LANGUAGE sql STABLE AS $$
    WITH copy AS (
        SELECT kind, coalesce(component, reference) AS compound, assemblies, unscored ->> $2.basis AS reason,
            pose_valid,
            (to_jsonb(one) ->> $2.basis)::float AS stored,
            bool_or(unscored ->> 'pose_valid' = 'not_installed') OVER () AS is_unchecked
        FROM results._ligand AS one WHERE evaluation = $1 AND is_relevant AND kind = coalesce($2.kind, kind)
    ), valued AS (
        SELECT *, CASE
            WHEN $2.name = 'ligand_success_valid' AND is_unchecked THEN NULL
            WHEN stored IS NULL THEN CASE WHEN reason IN ('identity', 'stoichiometry', 'model_binding_site')
                AND $2.name NOT IN ('lddt_lp', 'ligand_drmsd', 'pose_valid') THEN 0 END
            WHEN $2.name = 'ligand_success' THEN (stored < 2)::int
            WHEN $2.name = 'ligand_success_valid' THEN (stored < 2 AND pose_valid IS DISTINCT FROM 0)::int
            ELSE stored END AS value
        FROM copy
    ), by_assembly AS (
        SELECT kind, compound, avg(value) AS mean
        FROM valued LEFT JOIN LATERAL unnest(assemblies) AS assembly ON true GROUP BY kind, compound, assembly
    ), by_compound AS (
        SELECT CASE WHEN $2.higher_is_better THEN max(mean) ELSE min(mean) END AS best FROM by_assembly GROUP BY kind,
            compound
    )
    SELECT coalesce((SELECT avg(best) FROM by_compound), (SELECT -1 FROM copy WHERE reason IN (
        'ca_only', 'no_ligand', 'bad_ligand', 'disconnected', 'identity', 'stoichiometry', 'model_binding_site',
            'oligomeric_state'
    ) LIMIT 1))
$$;

CREATE VIEW results._cell AS
SELECT one.*, measure.name AS score, measure.family, measure.is_general,
    (one.versions ->> measure.basis)::int AS version,
    CASE
        WHEN one.model IS NULL THEN -1
        WHEN measure.family = 'time' THEN (
            SELECT extract(epoch FROM one.received_at - max(started_at))::float FROM attempt
            WHERE request = one.request AND started_at <= one.received_at)
        WHEN one.evaluation IS NULL OR one.reason IN ('time_limit', 'crashed') THEN NULL
        WHEN one.reason IS NOT NULL THEN -1
        WHEN measure.family IN ('pose', 'site') THEN results._of_ligands(one.evaluation, measure)
        WHEN measure.family = 'capri' THEN (
            SELECT avg((coalesce(capri_class, 'incorrect') = split_part(measure.name, '_', 2))::int)::float
                FROM interface
            WHERE evaluation = one.evaluation AND kind = coalesce(measure.kind, kind))
        ELSE (
            SELECT coalesce((to_jsonb(scored) ->> measure.name)::float, CASE WHEN unscored ->> measure.name IN (
                'ca_only', 'chain_not_mapped', 'too_few_residues', 'no_interactions') THEN -1 END)
            FROM evaluation AS scored WHERE id = one.evaluation)
    END AS stored
FROM results._prediction AS one CROSS JOIN measure;

CREATE VIEW results.score AS
SELECT round, target_name AS target, day, name AS server, server AS server_id, is_public, is_blind, in_training, score,
    newest AS version, nullif(value, -1) AS value
FROM (
    SELECT *, bool_or(value >= 0) OVER same_target AS has_value,
        bool_and(value IS NOT DISTINCT FROM -1) OVER same_target AS is_unanswered
    FROM (
        SELECT *, max(version) OVER same_round AS newest,
            CASE WHEN coalesce(version = max(version) OVER same_round, true) THEN stored END AS value
        FROM results._cell WINDOW same_round AS (PARTITION BY round, day, is_blind, score)
    ) AS cell
    WINDOW same_target AS (PARTITION BY round, day, is_blind, score, target)
) AS cell
WHERE value IS NOT NULL
    AND (has_value OR is_unanswered AND is_general AND has_reference)
    AND (family NOT IN ('interface', 'capri') OR state <> 'monomer')
    AND (family <> 'pose' OR takes_ligands OR value >= 0);

CREATE FUNCTION results.ranking(
    score text DEFAULT 'oligo_lddt', since date DEFAULT '-infinity', until date DEFAULT 'infinity',
        blind boolean DEFAULT true
) RETURNS TABLE (server text, is_public boolean, targets bigint, mean float, deviation float, coverage float,
    misses_as_zero float)
LANGUAGE sql STABLE AS $$
    SELECT server, is_public, count(value), avg(value), stddev(value), count(value)::float / count(*),
        CASE WHEN higher_is_better THEN avg(coalesce(value, 0)) END
    FROM (
        SELECT *, max(version) OVER () AS newest FROM results.score AS one
        WHERE one.score = $1 AND day BETWEEN $2 AND $3 AND is_blind = $4 AND round <> 'server-test'
            AND round = ANY (ARRAY(
                SELECT name FROM round WHERE coalesce(week, (created_at AT TIME ZONE 'UTC')::date) BETWEEN $2 AND $3))
    ) AS one JOIN measure ON measure.name = one.score
    WHERE coalesce(version = newest, true) AND NOT in_training
    GROUP BY server, is_public, higher_is_better
    ORDER BY avg(value) * CASE WHEN higher_is_better THEN -1 ELSE 1 END, server
$$;
