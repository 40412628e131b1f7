-- Returns a row for each physical standby and each physical replication slot. A standby that is
-- down may still have a slot.
SELECT FROM pg_stat_replication r
WHERE state <> 'backup'
  AND NOT EXISTS (
      SELECT FROM pg_replication_slots s WHERE s.active_pid = r.pid AND slot_type = 'logical')
UNION ALL
SELECT FROM pg_replication_slots WHERE slot_type = 'physical' AND NOT temporary
