SELECT WHERE EXISTS (SELECT FROM @extschema@._idgen_counters)
          OR EXISTS (SELECT FROM @extschema@._idgen_leases)
