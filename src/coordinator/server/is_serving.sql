SELECT WHERE EXISTS (SELECT FROM @state@.counters)
          OR EXISTS (SELECT FROM @state@.leases)
