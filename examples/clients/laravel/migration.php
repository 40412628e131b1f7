<?php
use Illuminate\Database\Query\Expression;
use Illuminate\Database\Schema\Blueprint;

$schema->create('photo', function (Blueprint $table): void {
    $table->bigInteger('id')->primary()->default(new Expression('idgen.snowflake_next()'));
    $table->text('caption');
});
