require_relative "../config/environment"
require "rails/test_help"

class PhotoTest < ActiveSupport::TestCase
  parallelize workers: 1 # PARALLEL_WORKERS overrides it.
  fixtures :all

  test "new rows get IDs of the test server's shard, beside the fixtures" do
    photo, tag = Photo.create!(caption: "new"), Tag.create!(name: "new")
    assert_equal [photos(:sunset), photo], Photo.order(:id).to_a
    assert_equal [tags(:beach), tag], Tag.order(:id).to_a
    assert_equal [photo], Photo.where("shard_id_of(id, 'js53') = 0 AND timestamp_of(id, 'js53') > now() - interval '1 hour'").to_a
    assert_equal [tag], Tag.where("shard_id_of(id, 'js53') = 0 AND timestamp_of(id, 'js53') > now() - interval '1 hour'").to_a
  end
end
