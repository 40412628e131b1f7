-- Starts the portable edition's generators. One that is later found unstarted has been reset.
SELECT setval((@helpers@._idgen_sequences('fine'::text))[g], @helpers@._idgen_first_tick(g))
FROM @helpers@._idgen_each_generator() AS g
WHERE current_setting('idgen_script.earlier_release') <> '@version@'
  AND @helpers@._idgen_last_tick_ms(g) IS NULL;
