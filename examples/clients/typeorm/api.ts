// Prints a new photo with its comments as JSON, or deletes the comment whose ID is the argument.
import { Comment, Photo } from './entities';
import { source } from './source';

declare const process: { argv: string[] };

async function main(id: string | undefined): Promise<void> {
  const { manager } = await source.initialize();
  if (id === undefined) {
    const photo: Photo = await manager.save(manager.create(Photo, { caption: 'harbour' }));
    await manager.insert(Comment, Array.from({ length: 200 }, () => ({ photo })));
    console.log(JSON.stringify(await manager.findOne(Photo, { where: { id: photo.id }, relations: { comments: true } })));
  } else {
    await manager.delete(Comment, id);
  }
  await source.destroy();
}

main(process.argv[2]);
