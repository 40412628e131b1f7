<?php
// Does what "artisan migrate:fresh --drop-views" does, inserts a photo, and prints its ID.
require 'models.php';

$schema = $manager->getConnection()->getSchemaBuilder();
$schema->dropAllViews();
$schema->dropAllTables();
require 'migration.php';
echo Photo::create(['caption' => 'sunset'])->id;
