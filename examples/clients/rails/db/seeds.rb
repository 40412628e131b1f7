ActiveRecord::Base.connection.execute("SELECT idgen_set_shard(#{Integer(ENV.fetch("SHARD_ID"))})")
