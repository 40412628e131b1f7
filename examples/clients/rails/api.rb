# Prints a new photo with its comments as JSON, or deletes the comment whose ID is the argument.
# Run it with: bin/rails runner api.rb
if ARGV.empty?
  photo = Photo.create!(caption: "harbour")
  Comment.insert_all!([{ photo_id: photo.id }] * 200)
  puts photo.to_json(include: :comments)
else
  Comment.destroy(ARGV.first)
end
