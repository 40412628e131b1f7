// usage: node run.mjs update | insert
import { orm } from './orm.mjs';

if (process.argv[2] === 'update') {
  console.log(await orm.schema.getUpdateSchemaSQL({ wrap: false }));
  await orm.schema.updateSchema({ wrap: false });
} else {
  const manager = orm.em.fork();
  for (const [entity, column] of [['Photo', 'caption'], ['Tag', 'name']]) {
    for (const words of [['one'], Array.from({ length: 300 }, (_, n) => `many ${n}`)]) {
      const added = words.map((word) => manager.create(entity, { [column]: word }));
      await manager.flush();
      added.forEach((row) => console.log(`${row.id}|${row[column]}`));
    }
  }
}
await orm.close();
