import { Column, Entity, PrimaryColumn } from 'typeorm';

@Entity()
export class Photo {
  @PrimaryColumn('bigint', { default: () => 'snowflake_next()' })
  id!: string;

  @Column('text')
  caption!: string;
}

@Entity()
export class Tag {
  @PrimaryColumn('bigint', { default: () => "snowflake_next_as('js53')" })
  id!: string;

  @Column('text')
  name!: string;
}
