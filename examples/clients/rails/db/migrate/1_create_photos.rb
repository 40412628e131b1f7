class CreatePhotos < ActiveRecord::Migration[6.1]
  def change
    create_table :photos, id: :bigint, default: -> { "snowflake_next_as('js53')" } do |t|
      t.text :caption, null: false
    end
    create_table :comments, id: :bigint, default: -> { "snowflake_next_as('js53')" } do |t|
      t.references :photo, null: false
    end
    create_table :tags, id: :bigint, default: -> { "snowflake_next_as('js53')" } do |t|
      t.text :name, null: false
    end
  end
end
