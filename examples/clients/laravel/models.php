<?php
require 'Illuminate/Database/autoload.php';

use Illuminate\Database\Capsule\Manager;
use Illuminate\Database\Eloquent\Model;
use Illuminate\Database\Eloquent\Relations\HasMany;

class Photo extends Model
{
    protected $table = 'photo';
    protected $guarded = [];
    public $timestamps = false;

    public function comments(): HasMany
    {
        return $this->hasMany(Comment::class);
    }
}

class Comment extends Model
{
    protected $table = 'comment';
}

$manager = new Manager();
$manager->addConnection([
    'driver' => 'pgsql', 'database' => getenv('PGDATABASE'), 'username' => getenv('PGUSER'), 'schema' => 'public',
]);
$manager->bootEloquent();
