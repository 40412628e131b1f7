import { Photo, Tag } from './entities';
import { source } from './source';

async function main(): Promise<void> {
  await source.initialize();
  const batches: string[][] = [['one'], Array.from({ length: 300 }, (_, n) => `many ${n}`)];
  for (const words of batches) {
    const added: Photo[] = await source.manager.save(words.map((caption) => source.manager.create(Photo, { caption })));
    added.forEach((row) => console.log(`${row.id}|${row.caption}`));
  }
  for (const words of batches) {
    const added: Tag[] = await source.manager.save(words.map((name) => source.manager.create(Tag, { name })));
    added.forEach((row) => console.log(`${row.id}|${row.name}`));
  }
  await source.destroy();
}

main();
