<?php
use Illuminate\Database\Query\Expression;
use Illuminate\Database\Schema\Blueprint;

$schema->create('photo', function (Blueprint $table): void {
    $table->bigInteger('id')->primary()->default(new Expression("idgen.snowflake_next_as('js53')"));
    $table->text('caption');
});
$schema->create('comment', function (Blueprint $table): void {
    $table->bigInteger('id')->primary()->default(new Expression("idgen.snowflake_next_as('js53')"));
    $table->bigInteger('photo_id');
});
