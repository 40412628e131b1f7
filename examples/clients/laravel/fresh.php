<?php
// Does what "artisan migrate:fresh --drop-views" does, inserts a photo, and prints its ID.
require 'Illuminate/Database/autoload.php';

use Illuminate\Database\Capsule\Manager;
use Illuminate\Database\Eloquent\Model;

class Photo extends Model
{
    protected $table = 'photo';
    protected $guarded = [];
    public $timestamps = false;
}

$manager = new Manager();
$manager->addConnection([
    'driver' => 'pgsql', 'database' => getenv('PGDATABASE'), 'username' => getenv('PGUSER'), 'schema' => 'public',
]);
$manager->bootEloquent();
$schema = $manager->getConnection()->getSchemaBuilder();
$schema->dropAllViews();
$schema->dropAllTables();
require 'migration.php';
echo Photo::create(['caption' => 'sunset'])->id;
