# Run it with: bin/rails runner insert.rb
{ Photo => :caption, Tag => :name }.each do |model, column|
  puts "#{model.create!(column => "one").id}|one"
  many = Array.new(300) { |n| { column => "many #{n}" } }
  model.insert_all!(many, returning: [:id, column]).rows.each { |row| puts row.join("|") }
end
