//! The install script, for cargo pgrx. `make install` joins the same files in the same order.

use pgrx::extension_sql_file as sql;

sql! { "../sql/native/00_start.sql", name = "00", bootstrap }
sql! { "../sql/common/01_settings.sql", name = "01", requires = ["00"] }
sql! { "../sql/native/02_extension.sql", name = "02", requires = ["01"] }
sql! { "../sql/common/03_names.sql", name = "03", requires = ["02"] }
sql! { "../sql/common/04_state_schema.sql", name = "04", requires = ["03"] }
sql! { "../sql/native/05_state.sql", name = "05", requires = ["04"] }
sql! { "../sql/native/06_more_state.sql", name = "06", requires = ["05"] }
sql! { "../sql/native/07_keep_schema.sql", name = "07", requires = ["06"] }
sql! { "../sql/native/10_snowflakes.sql", name = "10", requires = ["07"] }
sql! { "../sql/native/11_generator_internals.sql", name = "11", requires = ["10"] }
sql! { "../sql/native/19_time_conditions.sql", name = "19", requires = ["11"] }
sql! { "../sql/native/20_reading.sql", name = "20", requires = ["19"] }
sql! { "../sql/native/21_shard_ops.sql", name = "21", requires = ["20"] }
sql! { "../sql/native/30_uuids.sql", name = "30", requires = ["21"] }
sql! { "../sql/native/40_text_ids.sql", name = "40", requires = ["30"] }
sql! { "../sql/common/45_between.sql", name = "45", requires = ["40"] }
sql! { "../sql/native/48_interleave.sql", name = "48", requires = ["45"] }
sql! { "../sql/native/50_ranges.sql", name = "50", requires = ["48"] }
sql! { "../sql/native/51_counter_sequences.sql", name = "51", requires = ["50"] }
sql! { "../sql/native/52_counter_admin.sql", name = "52", requires = ["51"] }
sql! { "../sql/native/53_leases.sql", name = "53", requires = ["52"] }
sql! { "../sql/native/54_dumps.sql", name = "54", requires = ["53"] }
sql! { "../sql/native/55_dumps_of_0_1_0.sql", name = "55", requires = ["54"] }
sql! { "../sql/common/56_citus_tables.sql", name = "56", requires = ["55"] }
sql! { "../sql/common/57_types.sql", name = "57", requires = ["56"] }
sql! { "../sql/common/58_expressions.sql", name = "58", requires = ["57"] }
sql! { "../sql/common/59_defaults.sql", name = "59", requires = ["58"] }
sql! { "../sql/common/60_live_tables.sql", name = "60", requires = ["59"] }
sql! { "../sql/common/61_adopt.sql", name = "61", requires = ["60"] }
sql! { "../sql/common/62_obstacles.sql", name = "62", requires = ["61"] }
sql! { "../sql/common/63_plan_scope.sql", name = "63", requires = ["62"] }
sql! { "../sql/common/64_plan_objects.sql", name = "64", requires = ["63"] }
sql! { "../sql/common/65_plan_offline.sql", name = "65", requires = ["64"] }
sql! { "../sql/common/66_plan_online_steps.sql", name = "66", requires = ["65"] }
sql! { "../sql/common/67_plan_online.sql", name = "67", requires = ["66"] }
sql! { "../sql/common/68_plan_advice.sql", name = "68", requires = ["67"] }
sql! { "../sql/common/69_plan.sql", name = "69", requires = ["68"] }
sql! { "../sql/native/70_monitoring.sql", name = "70", requires = ["69"] }
sql! { "../sql/common/71_default_findings.sql", name = "71", requires = ["70"] }
sql! { "../sql/common/72_function_findings.sql", name = "72", requires = ["71"] }
sql! { "../sql/common/73_column_values.sql", name = "73", requires = ["72"] }
sql! { "../sql/native/74_catch_up.sql", name = "74", requires = ["73"] }
sql! { "../sql/native/75_schema_findings.sql", name = "75", requires = ["74"] }
sql! { "../sql/native/76_citus_findings.sql", name = "76", requires = ["75"] }
sql! { "../sql/native/77_citus_grants.sql", name = "77", requires = ["76"] }
sql! { "../sql/common/78_grant_findings.sql", name = "78", requires = ["77"] }
sql! { "../sql/common/88_comments.sql", name = "88", requires = ["78"] }
sql! { "../sql/common/89_revoke.sql", name = "89", requires = ["88"] }
sql! { "../sql/native/90_privileges.sql", name = "90", requires = ["89"] }
sql! { "../sql/common/91_functions.sql", name = "91", requires = ["90"] }
sql! { "../sql/native/92_from_portable.sql", name = "92", requires = ["91"] }
sql! { "../sql/common/99_end.sql", name = "99", requires = ["92"] }
