<?php
// usage: php run.php update | insert | api [ID]
require 'Doctrine/ORM/autoload.php';
require 'Symfony/Component/Cache/autoload.php';
require 'Snowflake.php';

use Doctrine\DBAL\DriverManager;
use Doctrine\ORM\EntityManager;
use Doctrine\ORM\Mapping as ORM;
use Doctrine\ORM\ORMSetup;
use Doctrine\ORM\Tools\SchemaTool;

#[ORM\Entity]
class Tag
{
    public const LAYOUT = 'js53';

    #[ORM\Id, ORM\GeneratedValue('CUSTOM'), ORM\CustomIdGenerator(Snowflake::class)]
    #[ORM\Column(type: 'bigint', options: ['default' => "snowflake_next_as('js53'::text)"])]
    public string $id;

    #[ORM\Column(type: 'text')]
    public string $name;
}

$config = ORMSetup::createAttributeMetadataConfiguration([], true);
require 'filter.php';
$connection = ['driver' => 'pdo_pgsql', 'dbname' => getenv('PGDATABASE'), 'user' => getenv('PGUSER')];
$em = new EntityManager(DriverManager::getConnection($connection, $config), $config);

if ($argv[1] === 'update') {
    $classes = [$em->getClassMetadata(Photo::class), $em->getClassMetadata(Comment::class), $em->getClassMetadata(Tag::class)];
    $tool = new SchemaTool($em);
    echo implode("\n", $tool->getUpdateSchemaSql($classes));
    $tool->updateSchema($classes);
    exit;
}
if ($argv[1] === 'api') {
    require 'api.php';
    exit;
}
foreach ([Photo::class => 'caption', Tag::class => 'name'] as $class => $column) {
    foreach (range(0, 300) as $n) {
        $row = new $class();
        $row->$column = "row $n";
        $em->persist($row);
        echo "$row->id|{$row->$column}\n";
    }
}
$em->flush();
