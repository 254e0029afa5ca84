-- The requests whose results may be shown: the call is disclosed, the request was not skipped, and its target is not
-- withdrawn. `is_excused` says that the lack of a model is no miss: we have failed to check a reply, or a late one may
-- have been waiting at a relay while we were down. Relays try again within hours.
CREATE VIEW disclosed_request AS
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
    -- This cannot become a join. Without statistics on a new round, that would take quadratic time.
    AND (request.round, request.target) NOT IN (SELECT round, number FROM target WHERE is_withdrawn);

-- The one rule for which request counts, in rankings, results, mails, archives and the schema `results`. A server's
-- blind request about a target counts among blind results, and its latest other one among the rest.
CREATE OR REPLACE VIEW counted_request AS
SELECT * FROM disclosed_request AS request
WHERE is_blind OR NOT EXISTS (  -- no join either
    SELECT FROM request AS later
    WHERE later.round = request.round AND later.call > request.call AND later.server = request.server
        AND later.target = request.target AND coalesce(later.judged_model, 0) = coalesce(request.judged_model, 0)
        AND later.state <> 'skipped'
        AND (SELECT seal IS NOT NULL AND NOT is_blind FROM call WHERE (round, number) = (later.round, later.call))
);

-- A view keeps the columns that `*` had when it was made.
DROP VIEW results._ligand;
CREATE VIEW results._ligand AS
SELECT ligand.*, ligand.kind IN ('nucleotide', 'peptide')
    OR NOT EXISTS (SELECT FROM irrelevant_component WHERE component = upper(ligand.component)) AS is_relevant
FROM ligand;
