require "rails"
require "active_record/railtie"
require "rails/test_unit/railtie"

module Photos
  class Application < Rails::Application
    config.load_defaults 6.1
    config.root = File.expand_path("..", __dir__)
    config.eager_load = false
    config.active_record.schema_format = ENV.fetch("SCHEMA_FORMAT", "ruby").to_sym
  end
end
