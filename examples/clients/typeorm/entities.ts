import { Column, Entity, JoinColumn, ManyToOne, OneToMany, PrimaryColumn } from 'typeorm';

@Entity()
export class Photo {
  @PrimaryColumn('bigint', { default: () => "idgen.snowflake_next_as('js53')" })
  id!: string;

  @Column('text')
  caption!: string;

  @OneToMany(() => Comment, (comment) => comment.photo)
  comments!: Comment[];
}

@Entity()
export class Comment {
  @PrimaryColumn('bigint', { default: () => "idgen.snowflake_next_as('js53')" })
  id!: string;

  @ManyToOne(() => Photo, (photo) => photo.comments)
  @JoinColumn({ name: 'photo_id' })
  photo!: Photo;
}

@Entity()
export class Tag {
  @PrimaryColumn('bigint', { default: () => "idgen.snowflake_next_as('js53')" })
  id!: string;

  @Column('text')
  name!: string;
}
