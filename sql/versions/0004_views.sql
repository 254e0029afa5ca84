-- Why work on a file gave no result through no fault of its sender: the members of WorkerReason.
CREATE FUNCTION is_our_fault(reason text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT reason IN ('time_limit', 'crashed', 'damaged_file')
$$;

-- Calls whose models may be scored and shown: they are sealed, and so is their round's blind call.
CREATE VIEW disclosed_call AS
SELECT round, number, is_blind, stoichiometry_given, closed_at, mail_resumed_at FROM call WHERE seal IS NOT NULL
    AND NOT EXISTS (SELECT FROM call AS blind WHERE blind.round = call.round AND blind.is_blind AND blind.seal IS NULL);

-- The one rule for which request counts, in rankings, results, mails, archives and the views below. Its call is
-- disclosed, it was not skipped, and its target is not withdrawn. Of those, a server's blind request about a target
-- counts among blind results, and its latest other one among the rest.
-- `is_excused` says that the lack of a model is no miss: we have failed to check a reply, or a late one may have been
-- waiting at a relay while we were down. Relays try again within hours.
CREATE VIEW counted_request AS
SELECT request.id, request.round, request.call, request.server, request.server_version, request.target,
    request.judged_model, call.is_blind, call.stoichiometry_given,
    EXISTS (SELECT FROM model WHERE model.request = request.id AND model.rank = 1 AND is_our_fault(model.reason))
    OR EXISTS (
        SELECT FROM message JOIN message_check ON message_check.message = message.id
        WHERE message.request = request.id AND (is_our_fault(message_check.reason)
            OR message_check.next_attempt_at IS NOT NULL AND message.received_at <= call.closed_at)
    ) OR call.mail_resumed_at IS NOT NULL AND EXISTS (
        SELECT FROM message WHERE message.request = request.id AND channel = 'smtp'
            AND received_at > call.closed_at AND received_at <= call.mail_resumed_at + interval '6 hours'
    ) AS is_excused
FROM request
JOIN disclosed_call AS call ON (call.round, call.number) = (request.round, request.call)
WHERE request.state <> 'skipped'
    -- Neither test can become a join. Without statistics on a new round, that would take quadratic time.
    AND (request.round, request.target) NOT IN (SELECT round, number FROM target WHERE is_withdrawn)
    AND (call.is_blind OR NOT EXISTS (
        SELECT FROM request AS later
        WHERE later.round = request.round AND later.call > request.call AND later.server = request.server
            AND later.target = request.target AND coalesce(later.judged_model, 0) = coalesce(request.judged_model, 0)
            AND later.state <> 'skipped'
            AND (SELECT seal IS NOT NULL AND NOT is_blind FROM call WHERE (round, number) = (later.round, later.call))
    ));

-- Views are replaced and not dropped, so that users' own views and grants on them stay.
CREATE OR REPLACE VIEW results._first AS
SELECT asked.round, asked.target, asked.is_blind, asked.server, asked.id AS request, asked.stoichiometry_given,
    server_version.profile ->> 'method_version' AS method_version,
    server_version.profile -> 'takes' ? 'ligand' AS takes_ligands,
    first.id AS model, first.received_at, evaluation.id AS evaluation,
    CASE WHEN first.id IS NULL AND asked.is_excused THEN 'crashed' ELSE evaluation.reason END AS reason, scorer.versions
FROM counted_request AS asked
JOIN server_version ON (server_version.server, server_version.number) = (asked.server, asked.server_version)
LEFT JOIN LATERAL (
    SELECT model.id, message.received_at FROM model JOIN message ON message.id = model.message
    WHERE model.request = asked.id AND model.rank = 1 AND model.reason IS NULL
    ORDER BY message.received_at DESC, message.id DESC, model.id DESC LIMIT 1
) AS first ON true
LEFT JOIN evaluation ON evaluation.model = first.id AND evaluation.is_current
LEFT JOIN scorer ON scorer.id = evaluation.scorer
WHERE asked.judged_model IS NULL;

CREATE OR REPLACE VIEW results.target AS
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
) AS difficulty, (
    SELECT is_withdrawn FROM target AS stored WHERE (stored.round, stored.number) = (target.round, target.number)
) AS is_withdrawn
FROM results._target AS target;

-- Why a ligand counts as 0: COUNTED_AS_ZERO in domain/scores.py.
CREATE FUNCTION results._is_zero(reason text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT reason IN (
        'identity', 'stoichiometry', 'model_binding_site', 'oligomeric_state', 'model_search_limit', 'breaks_scorer')
$$;

-- Why the lack of a score is a miss: MODEL_FAULTS in domain/scores.py.
CREATE FUNCTION results._is_miss(reason text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT results._is_zero(reason)
        OR reason IN ('no_ligand', 'ca_only', 'chain_not_mapped', 'too_few_residues', 'no_interactions')
$$;

-- Each compound weighs the same, by the mean of its copies in its best assembly.
-- Here and in `_cell`, a miss is -infinity, which no score reaches.
CREATE OR REPLACE FUNCTION results._of_ligands(bigint, measure) RETURNS float LANGUAGE sql STABLE AS $$
    WITH copy AS (
        SELECT kind, coalesce(component, reference) AS compound, assemblies, unscored ->> $2.basis AS reason,
            coalesce(pose_valid = 0 OR results._is_miss(unscored ->> 'pose_valid'), false) AS is_invalid,
            (to_jsonb(one) ->> $2.basis)::float AS stored,
            bool_or(unscored ->> 'pose_valid' = 'not_installed') OVER () AS is_unchecked
        FROM results._ligand AS one WHERE evaluation = $1 AND is_relevant AND kind = coalesce($2.kind, kind)
    ), valued AS (
        SELECT *, CASE
            WHEN $2.name = 'ligand_success_valid' AND is_unchecked THEN NULL
            WHEN stored IS NULL THEN CASE WHEN results._is_zero(reason)
                AND $2.name NOT IN ('lddt_lp', 'ligand_drmsd', 'pose_valid') THEN 0 END
            WHEN $2.name = 'ligands_placed' THEN 1
            WHEN $2.name = 'ligand_success' THEN (stored < 2)::int
            WHEN $2.name = 'ligand_success_valid' THEN (stored < 2 AND NOT is_invalid)::int
            ELSE stored END AS value
        FROM copy
    ), by_assembly AS (
        SELECT kind, compound, avg(value) AS mean
        FROM valued LEFT JOIN LATERAL unnest(assemblies) AS assembly ON true GROUP BY kind, compound, assembly
    ), by_compound AS (
        SELECT CASE WHEN $2.higher_is_better THEN max(mean) ELSE min(mean) END AS best FROM by_assembly GROUP BY kind,
            compound
    )
    SELECT coalesce((SELECT avg(best) FROM by_compound),
        (SELECT '-infinity'::float FROM copy WHERE results._is_miss(reason) LIMIT 1))
$$;

CREATE FUNCTION results._capri_classes(score text) RETURNS text[] LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE
        WHEN starts_with(score, 'capri_medium_or_better') THEN ARRAY['high', 'medium']
        WHEN starts_with(score, 'capri_acceptable_or_better') THEN ARRAY['high', 'medium', 'acceptable']
        ELSE ARRAY[split_part(score, '_', 2)] END
$$;

CREATE OR REPLACE VIEW results._cell AS
SELECT one.*, measure.name AS score, measure.family, measure.is_general,
    (one.versions ->> measure.basis)::int AS version,
    CASE
        WHEN one.model IS NULL THEN CASE WHEN one.reason IS NULL THEN '-infinity'::float END
        WHEN measure.family = 'time' THEN (
            SELECT extract(epoch FROM one.received_at - coalesce(
                min(started_at) FILTER (WHERE reason IN ('server_error', 'server_timed_out')), max(started_at)))::float
            FROM attempt WHERE request = one.request AND started_at <= one.received_at)
        WHEN one.evaluation IS NULL OR is_our_fault(one.reason) THEN NULL
        WHEN one.reason IS NOT NULL THEN '-infinity'::float
        WHEN measure.family IN ('pose', 'site') THEN results._of_ligands(one.evaluation, measure)
        WHEN measure.family = 'capri' AND NOT EXISTS (SELECT FROM interface WHERE evaluation = one.evaluation) THEN (
            SELECT '-infinity'::float FROM evaluation
            WHERE id = one.evaluation AND results._is_miss(unscored ->> 'dockq_wave_full'))
        WHEN measure.family = 'capri' THEN (
            SELECT avg((coalesce(capri_class, 'incorrect') = ANY (results._capri_classes(measure.name)))::int)::float
            FROM interface WHERE evaluation = one.evaluation AND kind = coalesce(measure.kind, kind))
        ELSE (
            SELECT coalesce((to_jsonb(scored) ->> measure.name)::float,
                CASE WHEN results._is_miss(unscored ->> measure.name) THEN '-infinity'::float END)
            FROM evaluation AS scored WHERE id = one.evaluation)
    END AS stored
FROM results._prediction AS one CROSS JOIN measure;

CREATE OR REPLACE VIEW results.score AS
SELECT round, target_name AS target, day, name AS server, server AS server_id, is_public, is_blind, in_training, score,
    newest AS version, nullif(value, '-infinity') AS value, family <> 'pose' OR takes_ligands AS was_asked
FROM (
    SELECT *, bool_or(value > '-infinity') OVER same_target AS has_value,
        bool_and(value IS NOT DISTINCT FROM '-infinity') OVER same_target AS is_unanswered,
        bool_or(value = '-infinity' AND evaluation IS NOT NULL AND reason IS NULL) OVER same_target
            AS is_missed_by_a_model,
        bool_or(value > '-infinity') OVER (PARTITION BY round, day, is_blind, score) AS round_has_value
    FROM (
        SELECT *, max(version) OVER same_round AS newest,
            CASE WHEN coalesce(version = max(version) OVER same_round, true) THEN stored END AS value
        FROM results._cell WINDOW same_round AS (PARTITION BY round, day, is_blind, score)
    ) AS cell
    WINDOW same_target AS (PARTITION BY round, day, is_blind, score, target)
) AS cell
WHERE value IS NOT NULL
    AND (has_value OR is_unanswered AND is_general AND has_reference
        OR is_missed_by_a_model AND family IN ('pose', 'site')
            AND score NOT IN ('lddt_lp', 'ligand_drmsd', 'pose_valid')
            AND (score <> 'ligand_success_valid' OR round_has_value))
    AND (family NOT IN ('interface', 'capri') OR state <> 'monomer')
    AND (family <> 'pose' OR takes_ligands OR value > '-infinity');

-- The order of `places` in ranking/pairs.py, which explains it. A null value is a miss.
CREATE FUNCTION results._places(servers int[], targets text[], scores float[], higher_is_better boolean)
RETURNS TABLE (server_id int, place bigint) LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    worst real := CASE WHEN higher_is_better THEN 0 ELSE '-infinity'::real END;
    placed int[] := '{}';
    levels int[] := '{}';
    unbeaten int[] := '{}';
    turn record;
    slot int;
BEGIN
    FOR turn IN
        WITH cell AS (
            SELECT server, target, count(*) OVER (PARTITION BY server) AS size,
                coalesce(CASE WHEN higher_is_better THEN value ELSE -value END::real, worst) AS merit
            FROM unnest(servers, targets, scores) AS given (server, target, value)
        ), pair AS (
            SELECT own.server, own.size, its.server AS other, 2 * count(*) > own.size AS shares_most,
                avg(CASE WHEN higher_is_better THEN own.merit - its.merit
                    ELSE (own.merit > its.merit)::int - (own.merit < its.merit)::int END) AS lead,
                bool_or(its.merit > worst) AND bool_and(its.merit IN (own.merit, worst)) AS has_all,
                bool_and(own.merit IN (its.merit, worst)) AS has_only
            FROM cell AS own JOIN cell AS its USING (target) GROUP BY own.server, own.size, its.server
        )
        SELECT server, array_agg(other) AS others, array_agg((lead > 1e-6)::int - (lead < -1e-6)::int) AS leads,
            array_agg(shares_most AND has_all) AS has_all, array_agg(shares_most AND has_only) AS has_only,
            bool_and(lead > 1e-6) FILTER (WHERE other <> server) AS is_unbeaten
        FROM pair GROUP BY server, size ORDER BY size DESC, server
    LOOP
        SELECT CASE WHEN met IS NULL THEN 2 * (SELECT count(DISTINCT level) FROM unnest(levels) AS level)
            ELSE greatest(2 * no_higher + 1, least(2 * no_lower + 1, greatest(
                CASE WHEN losses > 0 THEN 2 * met[losses] + 2 ELSE (met[1] > 0)::int END,
                CASE WHEN is_even THEN 2 * met[losses + 1] + 1 END))) END
        INTO slot
        FROM (
            SELECT array_agg(level ORDER BY level) AS met, count(*) FILTER (WHERE lead < 0) AS losses,
                bool_or(lead = 0) AS is_even, min(level) FILTER (WHERE has_all) AS no_lower,
                max(level) FILTER (WHERE has_only) AS no_higher
            FROM unnest(turn.others, turn.leads, turn.has_all, turn.has_only) AS pair (other, lead, has_all, has_only)
            JOIN unnest(placed, levels) AS earlier (other, level) USING (other)
        ) AS pairs;
        levels := ARRAY(SELECT level + (mod(slot, 2) = 0 AND level >= slot / 2)::int FROM unnest(levels) AS level)
            || slot / 2;
        placed := placed || turn.server;
        IF turn.is_unbeaten THEN
            unbeaten := unbeaten || turn.server;
        END IF;
    END LOOP;
    RETURN QUERY SELECT server, rank() OVER (ORDER BY CASE WHEN server = ANY (unbeaten) THEN 0 ELSE level END)
    FROM unnest(placed, levels) AS found (server, level);
END $$;

CREATE FUNCTION results._ranked(score text, since date, until date, blind boolean)
RETURNS SETOF results.score LANGUAGE sql STABLE AS $$
    SELECT (one).* FROM (
        SELECT one, max(version) OVER () AS newest FROM results.score AS one
        WHERE one.score = $1 AND day BETWEEN $2 AND $3 AND is_blind = $4 AND round <> 'server-test'
            AND round = ANY (ARRAY(
                SELECT name FROM round WHERE coalesce(week, (created_at AT TIME ZONE 'UTC')::date) BETWEEN $2 AND $3))
    ) AS found
    WHERE coalesce((one).version = newest, true) AND NOT (one).in_training
$$;

CREATE OR REPLACE FUNCTION results.ranking(
    score text DEFAULT 'oligo_lddt', since date DEFAULT '-infinity', until date DEFAULT 'infinity',
        blind boolean DEFAULT true
) RETURNS TABLE (server text, is_public boolean, targets bigint, mean float, deviation float, coverage float,
    misses_as_zero float)
LANGUAGE sql STABLE AS $$
    WITH own AS (
        SELECT * FROM results._ranked($1, $2, $3, $4)
    ), ordering AS (
        SELECT name, higher_is_better FROM measure WHERE name = (SELECT coalesce(ordered_by, $1) FROM measure WHERE name = $1)
    ), compared AS (
        SELECT own.* FROM own JOIN ordering ON name = $1 WHERE was_asked
        UNION ALL
        SELECT other.* FROM (SELECT name FROM ordering WHERE name <> $1) AS instead,
            results._ranked(name, $2, $3, $4) AS other WHERE was_asked
    ), placed AS (
        SELECT found.* FROM ordering, (
            SELECT array_agg(server_id) AS servers, array_agg(target) AS targets, array_agg(value) AS scores FROM compared
        ) AS cells, results._places(servers, cells.targets, scores, higher_is_better) AS found
    )
    SELECT server, is_public, count(value), avg(value), stddev(value), count(value)::float / count(*),
        CASE WHEN higher_is_better THEN avg(coalesce(value, 0)) END
    FROM own JOIN measure ON measure.name = $1
    LEFT JOIN placed USING (server_id)
    LEFT JOIN (SELECT server_id, max(day) AS last_day, count(*) AS size FROM compared GROUP BY 1) AS span USING (server_id)
    GROUP BY server, is_public, higher_is_better, place, last_day, size
    ORDER BY place, last_day DESC, size DESC, server COLLATE "C"
$$;
