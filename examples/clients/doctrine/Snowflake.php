<?php
use Doctrine\ORM\EntityManagerInterface;
use Doctrine\ORM\Id\AbstractIdGenerator;
use Doctrine\ORM\Mapping as ORM;

class Snowflake extends AbstractIdGenerator
{
    public function generateId(EntityManagerInterface $em, $entity): string
    {
        return $em->getConnection()->fetchOne('SELECT snowflake_next_as(?)::text', [$entity::LAYOUT]);
    }
}

#[ORM\Entity]
class Photo
{
    public const LAYOUT = 'idgen';

    #[ORM\Id, ORM\GeneratedValue('CUSTOM'), ORM\CustomIdGenerator(Snowflake::class)]
    #[ORM\Column(type: 'bigint', options: ['default' => 'snowflake_next()'])]
    public string $id;

    #[ORM\Column(type: 'text')]
    public string $caption;
}
