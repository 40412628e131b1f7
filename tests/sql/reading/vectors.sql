-- Prints a line of JSON for each call: its name in the libraries, its arguments, and what it gives,
-- or else "fails", with the "cause" that an error for malformed text must give. A bigint is a string,
-- and a time is in Unix milliseconds.
SET client_min_messages = error;

CREATE FUNCTION pg_temp.vector(call text, arguments jsonb, query text) RETURNS jsonb
    LANGUAGE plpgsql AS $$
DECLARE
    result jsonb;
    cause text;
BEGIN
    EXECUTE query INTO result USING arguments ->> 0, arguments ->> 1;
    RETURN jsonb_build_object('call', call, 'with', arguments, 'gives', result);
EXCEPTION WHEN data_exception THEN
    GET STACKED DIAGNOSTICS cause = PG_EXCEPTION_DETAIL;
    RETURN jsonb_strip_nulls(jsonb_build_object('call', call, 'with', arguments, 'fails', true,
        'cause', CASE SQLSTATE WHEN '22P02' THEN cause END));
END
$$;

CREATE FUNCTION pg_temp.decode(id text, layout text) RETURNS jsonb
RETURN pg_temp.vector('decode', jsonb_build_array(id, layout), $$
    SELECT jsonb_build_array(
        (extract(epoch FROM timestamp_of($1::bigint, $2)) * 1000)::bigint,
        shard_id_of($1::bigint, $2),
        (SELECT node_of($1::bigint, spec) FROM snowflake_layout($2) WHERE spec ~ 'node'),
        sequence_of($1::bigint, $2))$$);

CREATE TEMP TABLE layouts AS SELECT * FROM unnest(ARRAY[
    'idgen', 'routed', 'instagram', 'twitter', 'discord', 'pgedge', 'sonyflake', 'sonyflake_v1',
    'sonyflake_v2', 'mastodon', 'js53',
    'epoch=-1000, unit=7ms, time=40, sequence=3, shard=9',
    'epoch=2020-01-01, unit=1s, time=30, node=2, shard=31, sequence=0',
    'routed, node=3, shard=15', 'routed, sequence=6, node=4', 'sonyflake, shard=12, node=4'])
    WITH ORDINALITY AS l (layout, place);

SELECT pg_temp.decode(id::text, layout)
FROM layouts, snowflake_min('infinity', layout) AS highest,
     unnest(ARRAY[-1, 0, highest / 7 * 3 + 12345, highest / 11 - 999, highest, highest + 1.0]::numeric(30)[])
         WITH ORDINALITY AS i (id, n)
ORDER BY place, n;

SELECT pg_temp.vector('minId', jsonb_build_array(unix_ms, layout), $$
    SELECT to_jsonb(snowflake_min('epoch'::timestamptz + ($1 || ' ms')::interval, $2)::text)$$)
FROM layouts, unnest(ARRAY[-1001, 1735689599999, 1782907200345, 253402300799999]) AS unix_ms
ORDER BY place, unix_ms;

-- Layouts as people write them, well or badly.
SELECT pg_temp.decode('1234567890123', layout) FROM unnest(ARRAY[
    ' Twitter ', E'js53,\tEpoch = 2020-01-01\n', 'js53, epoch=2020-02-29T23:59:59.25Z',
    'js53, epoch=1999-12-31 12:30+05:30', 'js53, epoch=2020-01-01 00:00:00 UTC',
    'js53, epoch=2020-01-01 08:00:00-08', 'js53, epoch=20240601T1230', 'js53, epoch=0001-01-01',
    'js53, epoch=2016-12-31T23:59:60Z', 'js53, epoch=+1420070400000', 'js53, unit=1000ms',
    'js53, time=+041', 'idgen, sequence=10, shard=13', 'routed, node=0', 'sonyflake, shard=0',
    'sonyflake, shard=16, sequence=8', 'routed, sequence=5, shard=13',
    '', 'nope', 'constructor', 'js53,', 'js53, js53', 'js53, size=1', 'js53, time=40, time=40',
    'js53, time=0', 'js53, time=64', 'js53, time=4e1', 'js53, shard=32', 'js53, shard=-1',
    'js53, shard=', 'js53, unit=0ms', 'js53, unit=2s', 'js53, unit=5', 'idgen, time=42',
    'epoch=0, time=41, shard=13', 'epoch=0, time=63, shard=0, sequence=0', 'js53, epoch=2021-02-29',
    'js53, epoch=2020-13-01', 'js53, epoch=2020-01-01T24:00', 'js53, epoch=2020-01-01T00:60',
    'js53, epoch=2024-06-01T10:00:00.0001', 'js53, epoch=9999-01-01', 'js53, epoch=0000-06-01',
    'js53, epoch=2020-01-01 00:00 PST', 'js53, epoch=1.5', 'js53, time=٤٠',
    'js53, epoch=2020', 'js53, epoch=1420070400', 'js53, epoch=1970-01-02', 'twitter, shard=5']) AS layout;

-- IDs as people paste them.
SELECT pg_temp.vector('decode', jsonb_build_array(id, 'twitter'), $$
    SELECT jsonb_build_array((extract(epoch FROM created_at) * 1000)::bigint, shard_id, NULL, sequence)
    FROM id_inspect($1, $2)$$)
FROM (SELECT replace(form, '#', '396089939999989777') FROM unnest(ARRAY[
          ' # ', E'#\r\n', U&'\FEFF#', U&'#\200B', U&'\202A#\202C', '+#', '000#', '"#"', '''#''', '''#',
          '`#`', '="#"', '#n', '#L', 'Long("#")', 'BigInt(#)', '"#', '#,', '" #"', '#.0', '#.5', '#x',
          '-#', '##', 'id=#', '(#)', '# #', U&'1\200B#', E'1\t#', U&'#\FF11', U&'#\+01F600']) AS form
      UNION ALL
      SELECT unnest(ARRAY[
          '', ' ', '""', '5.24184E+17', '5,24184E+17', '1e3', '1e+3', '396,089,939,999,989,777',
          '1_000', U&'396\202F089', '0x10', 'photo_0TG5xVquwLp', E'"a_b_0TG5xVquwLp"\n',
          'Photo_0TG5xVquwLp', 'pho2_0TG5xVquwLp', 'photo__0TG5xVquwLp', '_0TG5xVquwLp', 'photo_',
          'photo_0TG5xVquwL', 'photo_0TG5xVquwLp.', 'photo_zzzzzzzzzzz', '0TG5xVquwLp',
          repeat('a', 64) || '_0TG5xVquwLp', '017f22e2-79b0-7cc3-98c4-dc0c0c07398f',
          'Long("photo_0TG5xVquwLp")'])) AS pasted (id);

SELECT pg_temp.vector('prefixedId', jsonb_build_array(prefix, id),
                      'SELECT to_jsonb(prefixed_id($1, $2::bigint))')
FROM (SELECT 'usr', unnest(ARRAY['0', '61', '62', '396089939999989777', '9223372036854775807',
                                 '9223372036854775808', '-1'])
      UNION ALL
      SELECT unnest(ARRAY['a', 'a__b', repeat('z', 63), repeat('z', 64), '', '_a', 'a_', 'A', 'a1',
                          'é', E'a\n']), '1') AS v (prefix, id);

SELECT pg_temp.vector('parsePrefixedId', jsonb_build_array(prefix, id),
                      'SELECT to_jsonb(prefixed_id_decode($1, $2)::text)')
FROM (SELECT 'usr', unnest(ARRAY[
          'usr_00000000000', 'usr_0cE1xvIfoZs', 'usr_AzL8n0Y58m7', 'usr_AzL8n0Y58m8',
          'org_0cE1xvIfoZs', 'USR_0cE1xvIfoZs', 'usr_cE1xvIfoZs', 'usr_00cE1xvIfoZs',
          'usr-0cE1xvIfoZs', 'a_usr_0cE1xvIfoZs', 'usr_0cE1xvIfoZ-', 'usr_0cE1xvIfoZ٤',
          ' usr_0cE1xvIfoZs', E'usr_0cE1xvIfoZs\n', '0cE1xvIfoZs', 'usr_', '',
          U&'\FEFFusr_0cE1xvIfoZs\000D', U&'\200Busr_0cE1xvIfoZs\00A0', 'usr_ 0cE1xvIfoZs'])
      UNION ALL
      VALUES ('a_b', 'a_b_00000000021'), ('', '_00000000021'), ('usr_', 'usr__00000000021'))
     AS v (prefix, id);
