// Prints a new photo with its comments as JSON, or deletes the comment whose ID is the argument.
import { orm } from './orm.mjs';

const manager = orm.em.fork();
if (process.argv[2] === undefined) {
  const id = await manager.insert('Photo', { caption: 'harbour' });
  await manager.insertMany('Comment', Array.from({ length: 200 }, () => ({ photo: id })));
  console.log(JSON.stringify(await manager.findOne('Photo', id, { populate: ['comments'] })));
} else {
  await manager.nativeDelete('Comment', process.argv[2]);
}
await orm.close();
