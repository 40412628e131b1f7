import { EntitySchema, MikroORM } from '@mikro-orm/postgresql';

const key = (call) => ({ type: 'bigint', primary: true, autoincrement: false, defaultRaw: call });

export const orm = await MikroORM.init({
  dbName: process.env.PGDATABASE, host: process.env.PGHOST, user: process.env.PGUSER,
  entities: [
    new EntitySchema({ name: 'Photo', properties: { id: key('snowflake_next()'), caption: { type: 'text' } } }),
    new EntitySchema({ name: 'Tag', properties: { id: key("snowflake_next_as('js53'::text)"), name: { type: 'text' } } }),
  ],
  schemaGenerator: { ignoreSchema: ['_idgen'] },
});
