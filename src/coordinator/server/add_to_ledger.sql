-- An empty $4 stands for this connection's client.
INSERT INTO _idgen.ledger (seq, first_id, last_id, holder, claimed_at)
VALUES ($1, $2, $3,
        coalesce(nullif($4, ''),
                 concat_ws(' ', session_user || '@' || coalesce(host(inet_client_addr()), 'local'),
                           nullif(current_setting('application_name'), ''))),
        clock_timestamp())
