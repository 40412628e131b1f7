<?php
// Prints a new photo with its comments as JSON, or deletes the comment whose ID is the argument.
require 'models.php';

if (isset($argv[1])) {
    Comment::destroy($argv[1]);
    exit;
}
$photo = Photo::create(['caption' => 'harbour']);
Comment::insert(array_fill(0, 200, ['photo_id' => $photo->id]));
echo Photo::with('comments')->find($photo->id)->toJson();
