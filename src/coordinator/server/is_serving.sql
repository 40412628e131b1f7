SELECT WHERE EXISTS (SELECT FROM _idgen.counters)
          OR EXISTS (SELECT FROM _idgen.leases)
