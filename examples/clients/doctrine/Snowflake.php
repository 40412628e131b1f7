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
    public const LAYOUT = 'js53';

    #[ORM\Id, ORM\GeneratedValue('CUSTOM'), ORM\CustomIdGenerator(Snowflake::class)]
    #[ORM\Column(type: 'bigint', options: ['default' => "snowflake_next_as('js53'::text)"])]
    public string $id;

    #[ORM\Column(type: 'text')]
    public string $caption;

    #[ORM\OneToMany(mappedBy: 'photo', targetEntity: Comment::class)]
    public iterable $comments = [];
}

#[ORM\Entity]
class Comment
{
    public const LAYOUT = 'js53';

    #[ORM\Id, ORM\GeneratedValue('CUSTOM'), ORM\CustomIdGenerator(Snowflake::class)]
    #[ORM\Column(type: 'bigint', options: ['default' => "snowflake_next_as('js53'::text)"])]
    public string $id;

    #[ORM\ManyToOne(inversedBy: 'comments'), ORM\JoinColumn(options: ['default' => null])]
    public Photo $photo;
}
