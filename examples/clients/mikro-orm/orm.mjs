import { EntitySchema, MikroORM } from '@mikro-orm/postgresql';

const key = () => ({ type: 'bigint', primary: true, autoincrement: false, defaultRaw: "snowflake_next_as('js53'::text)" });
const comments = { kind: '1:m', entity: 'Comment', mappedBy: 'photo' };

export const orm = await MikroORM.init({
  dbName: process.env.PGDATABASE, host: process.env.PGHOST, user: process.env.PGUSER,
  entities: [
    new EntitySchema({ name: 'Photo', properties: { id: key(), caption: { type: 'text' }, comments } }),
    new EntitySchema({ name: 'Comment', properties: { id: key(), photo: { kind: 'm:1', entity: 'Photo' } } }),
    new EntitySchema({ name: 'Tag', properties: { id: key(), name: { type: 'text' } } }),
  ],
  schemaGenerator: { ignoreSchema: ['_idgen'] },
});
